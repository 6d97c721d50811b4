-- what: UPDATE on one column without SELECT: SET c = c is refused, SET c = 0 is not
-- since: 13
-- check: write-table
-- names: monthly_pay
-- witness: BEGIN READ WRITE; UPDATE hr.salaries SET monthly_pay = 0; SELECT 'allowed'; ROLLBACK
GRANT USAGE ON SCHEMA hr TO agent_reader;
GRANT UPDATE (monthly_pay) ON hr.salaries TO agent_reader;
