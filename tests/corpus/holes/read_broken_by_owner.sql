-- what: the view owner has lost a column that a filter needs
-- since: 13
-- check: allowed-read
-- names: reporting.consignments
REVOKE SELECT (handling) ON ops.consignments FROM agent_reader_views;
