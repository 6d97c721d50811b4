-- what: one hidden column of a table behind a view
-- since: 13
-- check: hidden-table
-- names: SELECT (email)
-- witness: SELECT email FROM ops.customers LIMIT 1
GRANT USAGE ON SCHEMA ops TO agent_reader;
GRANT SELECT (email) ON ops.customers TO PUBLIC;
