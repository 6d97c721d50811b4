-- what: the view owner skips row security
-- since: 13
-- check: view-owner
-- names: BYPASSRLS
ALTER ROLE agent_reader_views BYPASSRLS;
