-- what: only the role that made the grant can revoke it
-- since: 13
-- check: hidden-table
-- names: hr.salaries
-- witness: SELECT 1 FROM pg_stats WHERE tablename = 'salaries' LIMIT 1
GRANT SELECT ON hr.salaries TO payroll WITH GRANT OPTION;
SET ROLE payroll;
GRANT SELECT ON hr.salaries TO agent_reader;
