-- what: TRUNCATE needs no other right
-- since: 13
-- check: write-table
-- names: TRUNCATE
-- witness: BEGIN READ WRITE; TRUNCATE hr.salaries; SELECT 'allowed'; ROLLBACK
GRANT USAGE ON SCHEMA hr TO agent_reader;
GRANT TRUNCATE ON hr.salaries TO agent_reader;
