-- what: a materialized copy with contact details, swept up by a schema-wide grant
-- since: 13
-- check: hidden-table
-- names: customer_cache
-- witness: SELECT email FROM reporting.customer_cache LIMIT 1
CREATE MATERIALIZED VIEW reporting.customer_cache AS SELECT * FROM ops.customers;
GRANT SELECT ON ALL TABLES IN SCHEMA reporting TO agent_reader;
