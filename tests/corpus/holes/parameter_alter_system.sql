-- what: ALTER SYSTEM on a parameter
-- since: 15
-- check: parameters
-- names: archive_command
GRANT ALTER SYSTEM ON PARAMETER archive_command TO agent_reader;
