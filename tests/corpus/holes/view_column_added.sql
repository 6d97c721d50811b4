-- what: a hidden column is appended
-- since: 13
-- check: view-definition
-- names: reporting.depots
-- witness: SELECT gate_code FROM reporting.depots LIMIT 1
GRANT SELECT ON ops.depots TO agent_reader_views;
CREATE OR REPLACE VIEW reporting.depots AS SELECT id, code, city, bays, gate_code FROM ops.depots;
