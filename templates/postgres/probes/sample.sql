{# concat uses a type's output function, never a user's cast. #}
SELECT {% for column in columns %}left(concat({{ column }}), {{ width }}){% if not loop.last %}, {% endif %}{% endfor %} FROM {{ relation }} LIMIT {{ rows }}
