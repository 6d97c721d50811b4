{% if mariadb %}SET SESSION max_statement_time = 60{% else %}SET SESSION max_execution_time = 60000{% endif %}
