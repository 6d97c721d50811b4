-- what: pg_read_all_data reads every table
-- since: 14
-- check: role-membership
-- names: pg_read_all_data
-- witness: SET ROLE pg_read_all_data; SELECT monthly_pay FROM hr.salaries LIMIT 1
GRANT pg_read_all_data TO agent_reader;
