{% if lifted %}SET LOCAL statement_timeout = 0; {% endif %}SELECT pg_catalog.pg_sleep({{ seconds }})
