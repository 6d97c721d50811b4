-- what: the agent owns one of its views
-- since: 13
-- check: view-definition
-- names: belongs to agent_reader
ALTER VIEW reporting.drivers OWNER TO agent_reader;
