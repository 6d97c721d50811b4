-- what: CREATE on the database
-- since: 13
-- check: create-objects
-- names: database freight
-- witness: BEGIN READ WRITE; CREATE SCHEMA w; SELECT 'allowed'; ROLLBACK
GRANT CREATE ON DATABASE freight TO agent_reader;
