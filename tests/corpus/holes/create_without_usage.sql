-- what: CREATE on a schema needs no USAGE
-- since: 13
-- check: create-objects
-- names: schema hr
-- witness: BEGIN READ WRITE; CREATE TABLE hr.w (n int); SELECT 'allowed'; ROLLBACK
GRANT CREATE ON SCHEMA hr TO agent_reader;
