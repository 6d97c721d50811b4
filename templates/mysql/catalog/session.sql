{# Our quoting, and our reading of SHOW GRANTS, assume this mode. #}
SET NAMES utf8mb4, SESSION sql_mode = 'STRICT_ALL_TABLES', SESSION sql_quote_show_create = 1, SESSION lock_wait_timeout = {{ lock_seconds }},
    SESSION autocommit = 1, SESSION sql_select_limit = 18446744073709551615
