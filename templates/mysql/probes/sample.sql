SELECT {% for column in columns %}LEFT(CONVERT({{ column }} USING utf8mb4), {{ width }}){% if not loop.last %}, {% endif %}{% endfor %} FROM {{ relation }} LIMIT {{ rows }}
