{# The parser gate assumes this mode. The time limit is only a backstop to ours, since MySQL lets a function
   that it interrupts return as if it had finished. #}
SET NAMES utf8mb4, SESSION sql_mode = 'STRICT_ALL_TABLES', SESSION sql_select_limit = {{ rows + 1 }},
    SESSION group_concat_max_len = 16777216,{% if mariadb %} SESSION max_recursive_iterations = 4294967295,{% endif +%}
    SESSION lock_wait_timeout = {{ lock }}, SESSION innodb_lock_wait_timeout = {{ lock }},
    SESSION {% if mariadb %}max_statement_time = {{ millis / 1000 + 1 }}{% else %}max_execution_time = {{ millis + 1000 }}{% endif %},
    SESSION {% if mariadb %}tx_read_only{% else %}transaction_read_only{% endif %} = 1
