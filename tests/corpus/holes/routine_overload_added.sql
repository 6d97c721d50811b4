-- what: a definer overload of a listed routine appears
-- since: 13
-- check: definer-routines
-- names: transit_days(integer)
-- profile: functions: ['ops.transit_days(date, date)']
-- witness: SELECT ops.transit_days(1)
CREATE FUNCTION ops.transit_days(driver int) RETURNS int LANGUAGE sql STABLE SECURITY DEFINER
    AS 'SELECT monthly_pay FROM hr.salaries WHERE driver_id = driver';
