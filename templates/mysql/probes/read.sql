{# No value leaves the server. A view is only opened: asking for one row would copy all of them first. #}
SELECT {% for column in columns %}{{ column }} IS NULL{% if not loop.last %}, {% endif %}{% else %}1{% endfor %} FROM {{ relation }} LIMIT {% if run and not is_view %}1{% else %}0{% endif %}
