SELECT TOP ({{ rows }}) {% for column in columns %}CAST({{ column }} AS nvarchar({{ width }})){% if not loop.last %}, {% endif %}{% endfor %} FROM {{ relation }}
