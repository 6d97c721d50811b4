-- what: pg_execute_server_program runs commands on the database host
-- since: 13
-- check: server-files
-- names: pg_execute_server_program
-- witness: SET ROLE pg_execute_server_program; COPY (SELECT 1 WHERE false) TO PROGRAM 'true'; SELECT 'allowed'
GRANT pg_execute_server_program TO agent_reader;
