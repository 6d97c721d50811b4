-- what: a chain of roles with no inheritance still allows SET ROLE
-- since: 13
-- check: hidden-table
-- names: middle → payroll
-- witness: SET ROLE payroll; SELECT monthly_pay FROM hr.salaries LIMIT 1
CREATE ROLE middle NOINHERIT IN ROLE payroll;
GRANT middle TO agent_reader;
