-- what: USAGE on a schema with nothing in reach
-- since: 13
-- check: schema-usage
-- names: schema hr
GRANT USAGE ON SCHEMA hr TO agent_reader;
