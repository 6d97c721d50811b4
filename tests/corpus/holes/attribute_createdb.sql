-- what: CREATEDB makes a database that the agent owns
-- since: 13
-- check: role-attributes
-- names: CREATEDB
ALTER ROLE agent_reader CREATEDB;
