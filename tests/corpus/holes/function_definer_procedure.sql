-- what: a definer procedure that writes
-- since: 13
-- check: definer-routines
-- names: reporting.reset_pay
-- witness: BEGIN READ WRITE; CALL reporting.reset_pay(); SELECT 'allowed'; ROLLBACK
CREATE PROCEDURE reporting.reset_pay() LANGUAGE sql SECURITY DEFINER AS 'UPDATE hr.salaries SET monthly_pay = 0';
