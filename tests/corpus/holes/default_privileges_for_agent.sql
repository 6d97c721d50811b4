-- what: future tables in one schema go to the agent
-- since: 13
-- check: default-privileges
-- names: in hr
ALTER DEFAULT PRIVILEGES FOR ROLE ops_owner IN SCHEMA hr GRANT SELECT ON TABLES TO agent_reader;
