-- what: the profile promises a record, and there is none
-- since: 13
-- check: query-log
-- names: log_statement
-- profile: record: true
ALTER ROLE agent_reader SET log_statement = 'none';
