-- what: anyone can lift temp_file_limit
-- since: 15
-- check: parameters
-- names: temp_file_limit
-- witness: SET temp_file_limit = -1; SELECT 'allowed'
GRANT SET ON PARAMETER temp_file_limit TO PUBLIC;
