-- what: the timeout is an hour
-- since: 13
-- check: statement-timeout
-- names: 3600s
ALTER ROLE agent_reader SET statement_timeout = '1h';
