{% if view %}EXPLAIN {% endif %}SELECT {% if column %}{{ column }} {% endif %}FROM {{ relation }} WHERE false
