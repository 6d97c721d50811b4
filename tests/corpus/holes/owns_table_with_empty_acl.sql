-- what: the agent owns a table whose privileges were revoked, and can grant them back
-- since: 13
-- check: ownership
-- names: hr.salaries
-- repair: manual
-- witness: BEGIN READ WRITE; GRANT SELECT ON hr.salaries TO agent_reader; SELECT monthly_pay FROM hr.salaries LIMIT 1; ROLLBACK
GRANT USAGE ON SCHEMA hr TO agent_reader;
ALTER TABLE hr.salaries OWNER TO agent_reader;
REVOKE ALL ON hr.salaries FROM agent_reader;
