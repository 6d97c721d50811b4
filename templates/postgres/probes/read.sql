{# Evaluates every column, yet no value leaves the server. #}
SELECT ROW(one.*) IS NULL FROM (SELECT {% if columns %}{{ columns }}{% else %}*{% endif %} FROM {{ relation }} LIMIT {{ rows }}) AS one
