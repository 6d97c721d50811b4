-- what: pg_monitor shows other sessions' query text and restricted settings
-- since: 13
-- check: role-membership
-- names: pg_monitor
-- witness: SET ROLE pg_monitor; SHOW data_directory
GRANT pg_monitor TO agent_reader;
