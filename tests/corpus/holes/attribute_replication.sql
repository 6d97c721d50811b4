-- what: REPLICATION can stream every table
-- since: 13
-- check: role-attributes
-- names: REPLICATION
ALTER ROLE agent_reader REPLICATION;
