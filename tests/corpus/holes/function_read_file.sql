-- what: EXECUTE on pg_read_file
-- since: 13
-- check: server-files
-- names: pg_read_file
-- witness: SELECT pg_read_file('PG_VERSION')
GRANT EXECUTE ON FUNCTION pg_read_file(text) TO agent_reader;
