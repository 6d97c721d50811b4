-- what: the whole of a table with a column list
-- since: 13
-- check: hidden-column
-- names: ops.events
-- profile: tables: {ops.events: [id, kind]}
-- witness: SELECT note FROM ops.events LIMIT 1
GRANT SELECT ON ops.events TO agent_reader;
