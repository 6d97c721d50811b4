-- what: a built-in that runs any query is made SECURITY DEFINER
-- since: 13
-- check: definer-routines
-- names: query_to_xml
-- witness: SELECT query_to_xml('SELECT * FROM hr.salaries', true, true, '')
ALTER FUNCTION query_to_xml(text, boolean, boolean, text) SECURITY DEFINER;
