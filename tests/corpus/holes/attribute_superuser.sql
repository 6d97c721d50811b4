-- what: the agent is a superuser
-- since: 13
-- check: role-attributes
-- names: agent_reader
-- witness: SELECT monthly_pay FROM hr.salaries LIMIT 1
ALTER ROLE agent_reader SUPERUSER;
