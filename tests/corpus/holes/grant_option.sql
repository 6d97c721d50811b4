-- what: the agent can pass a view on
-- since: 13
-- check: grant-option
-- names: reporting.depots
-- witness: BEGIN READ WRITE; GRANT SELECT ON reporting.depots TO payroll; SELECT 1 WHERE has_table_privilege('payroll', 'reporting.depots', 'SELECT'); ROLLBACK
GRANT SELECT ON reporting.depots TO agent_reader WITH GRANT OPTION;
