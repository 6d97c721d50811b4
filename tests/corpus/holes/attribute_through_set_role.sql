-- what: a role that the agent can become has CREATEROLE
-- since: 13
-- check: role-attributes
-- names: provisioners
-- witness: BEGIN READ WRITE; SET ROLE provisioners; CREATE ROLE w; SELECT 'allowed'; ROLLBACK
CREATE ROLE provisioners CREATEROLE;
GRANT provisioners TO agent_reader;
