{# Evaluates every column, yet no value leaves the server. #}
SELECT TOP ({% if run %}1{% else %}0{% endif %}) {% for column in columns %}CASE WHEN {{ column }} IS NULL THEN 0 ELSE 1 END{% if not loop.last %} | {% endif %}{% endfor %} FROM {{ relation }}
