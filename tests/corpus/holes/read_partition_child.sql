-- what: SELECT on one partition while its parent stays closed
-- since: 13
-- check: hidden-table
-- names: events_2026_h2
-- witness: SELECT note FROM ops.events_2026_h2 LIMIT 1
GRANT USAGE ON SCHEMA ops TO agent_reader;
GRANT SELECT ON ops.events_2026_h2 TO agent_reader;
