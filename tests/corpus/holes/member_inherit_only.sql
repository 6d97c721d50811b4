-- what: INHERIT without SET
-- since: 16
-- check: hidden-table
-- names: hr.salaries
-- witness: SELECT monthly_pay FROM hr.salaries LIMIT 1
GRANT payroll TO agent_reader WITH INHERIT TRUE, SET FALSE;
