-- what: MAINTAIN takes exclusive locks
-- since: 17
-- check: write-table
-- names: MAINTAIN
-- witness: BEGIN READ WRITE; LOCK hr.salaries; SELECT 'allowed'; ROLLBACK
GRANT USAGE ON SCHEMA hr TO agent_reader;
GRANT MAINTAIN ON hr.salaries TO agent_reader;
