{% if view %}EXPLAIN {% endif %}SELECT {% if at_column %}{{ column }} {% endif %}FROM {{ relation }} WHERE false
