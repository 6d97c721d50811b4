-- what: WAL messages are back with PUBLIC
-- since: 13
-- check: wal-messages
-- names: pg_logical_emit_message
-- witness: SELECT pg_logical_emit_message(false, 'w', 'x')
SELECT format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', oid::regprocedure) FROM pg_proc WHERE proname = 'pg_logical_emit_message' \gexec
