{% if mariadb %}SET SESSION max_statement_time = 0{% else %}SET SESSION max_execution_time = 0{% endif %}
