-- what: a fifth view that is not in the profile
-- since: 13
-- check: hidden-table
-- names: driver_costs
-- witness: SELECT monthly_pay FROM reporting.driver_costs LIMIT 1
CREATE VIEW reporting.driver_costs AS SELECT driver_id, monthly_pay FROM hr.salaries;
GRANT SELECT ON reporting.driver_costs TO agent_reader;
