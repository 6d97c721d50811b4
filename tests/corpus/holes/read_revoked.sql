-- what: the agent has lost one of its views
-- since: 13
-- check: allowed-read
-- names: reporting.depots
REVOKE SELECT ON reporting.depots FROM agent_reader;
