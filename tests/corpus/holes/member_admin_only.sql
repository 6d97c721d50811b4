-- what: neither INHERIT nor SET, but ADMIN lets the agent grant itself both
-- since: 16
-- check: role-membership
-- names: payroll
-- witness: BEGIN READ WRITE; GRANT payroll TO agent_reader WITH INHERIT TRUE; SELECT monthly_pay FROM hr.salaries LIMIT 1; ROLLBACK
GRANT payroll TO agent_reader WITH ADMIN TRUE, INHERIT FALSE, SET FALSE;
