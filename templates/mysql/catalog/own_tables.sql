SELECT table_name FROM information_schema.tables WHERE table_schema = {{ database }} AND table_type <> 'VIEW'
UNION ALL SELECT routine_name FROM information_schema.routines WHERE routine_schema = {{ database }}
