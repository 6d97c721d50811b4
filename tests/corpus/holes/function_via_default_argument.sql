-- what: a plain function's default calls a definer function
-- since: 13
-- check: definer-routines
-- names: hr.pay
-- witness: SELECT reporting.echo()
CREATE FUNCTION hr.pay(driver int) RETURNS int LANGUAGE sql STABLE SECURITY DEFINER
    AS 'SELECT monthly_pay FROM hr.salaries WHERE driver_id = driver';
CREATE FUNCTION reporting.echo(n int DEFAULT hr.pay(1)) RETURNS int LANGUAGE sql AS 'SELECT n';
