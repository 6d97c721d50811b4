{# With an option list given, the statement cannot begin with ANALYZE. #}
EXPLAIN (COSTS OFF) {{ statement }}
