SELECT TOP (0) {% if column %}{{ column }}{% else %}1{% endif %} FROM {{ relation }}
