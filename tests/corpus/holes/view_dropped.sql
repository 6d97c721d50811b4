-- what: a view is gone
-- since: 13
-- check: view-definition
-- names: does not exist
DROP VIEW reporting.depots;
