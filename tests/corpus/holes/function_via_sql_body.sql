-- what: a plain function has the definer function bound by oid
-- since: 14
-- check: definer-routines
-- names: hr.pay
-- witness: SELECT reporting.wrapper(1)
CREATE FUNCTION hr.pay(driver int) RETURNS int LANGUAGE sql STABLE SECURITY DEFINER
    AS 'SELECT monthly_pay FROM hr.salaries WHERE driver_id = driver';
CREATE FUNCTION reporting.wrapper(driver int) RETURNS int RETURN hr.pay(driver);
