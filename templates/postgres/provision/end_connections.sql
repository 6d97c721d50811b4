SELECT pg_catalog.pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity WHERE usename = {{ role }} AND pid <> pg_catalog.pg_backend_pid()
