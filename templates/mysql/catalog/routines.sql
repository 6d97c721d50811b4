SELECT routine_schema, routine_name, routine_type, security_type = 'DEFINER'
FROM information_schema.routines WHERE routine_schema NOT IN ({{ system_databases }})
