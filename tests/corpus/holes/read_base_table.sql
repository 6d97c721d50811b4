-- what: SELECT granted directly on a table behind a view
-- since: 13
-- check: hidden-table
-- names: ops.customers
-- witness: SELECT email FROM ops.customers LIMIT 1
GRANT USAGE ON SCHEMA ops TO agent_reader;
GRANT SELECT ON ops.customers TO agent_reader;
