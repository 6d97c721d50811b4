-- what: the agent owns the database
-- since: 13
-- check: ownership
-- names: database freight
-- repair: manual
ALTER DATABASE freight OWNER TO agent_reader;
