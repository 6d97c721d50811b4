-- what: no limit on temporary files
-- since: 13
-- check: temp-files
-- names: temp_file_limit
ALTER ROLE agent_reader SET temp_file_limit = -1;
