{# Evaluates every column, yet no value leaves the server. A table's columns are there already, and need no subquery.
   Without ROW, the server would load each large value. #}
{% if is_table %}
SELECT ROW({% if columns %}{{ columns }}{% else %}one.*{% endif %}) IS NULL FROM {{ relation }} AS one LIMIT 1
{% else %}
SELECT ROW(one.*) IS NULL FROM (SELECT {% if columns %}{{ columns }}{% else %}*{% endif %} FROM {{ relation }} LIMIT {{ rows }}) AS one
{% endif %}
