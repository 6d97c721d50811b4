/* prepared only */ SELECT {% if column %}{{ column }}{% else %}1{% endif %} FROM {{ relation }}
