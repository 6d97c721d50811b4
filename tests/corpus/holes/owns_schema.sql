-- what: a schema's owner can drop its tables
-- since: 13
-- check: ownership
-- names: schema hr
-- repair: manual
-- witness: BEGIN READ WRITE; DROP TABLE hr.salaries; SELECT 'allowed'; ROLLBACK
ALTER SCHEMA hr OWNER TO agent_reader;
