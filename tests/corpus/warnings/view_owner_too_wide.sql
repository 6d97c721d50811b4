-- what: the view owner can write
-- since: 13
-- check: view-owner
-- names: UPDATE on ops.depots
GRANT UPDATE ON ops.depots TO agent_reader_views;
