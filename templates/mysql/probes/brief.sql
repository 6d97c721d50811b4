{% if mariadb %}SET SESSION max_statement_time = 1{% else %}SET SESSION max_execution_time = 1000{% endif %}
