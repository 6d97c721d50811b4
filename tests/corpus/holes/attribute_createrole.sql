-- what: CREATEROLE makes new logins that have none of the limits
-- since: 13
-- check: role-attributes
-- names: agent_reader
-- witness: BEGIN READ WRITE; CREATE ROLE w LOGIN; SELECT 'allowed'; ROLLBACK
ALTER ROLE agent_reader CREATEROLE;
