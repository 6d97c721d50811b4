SELECT table_name FROM information_schema.tables WHERE table_schema = {{ database }} AND table_type <> 'VIEW'
