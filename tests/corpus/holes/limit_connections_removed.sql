-- what: no connection limit
-- since: 13
-- check: connection-limit
-- names: CONNECTION LIMIT 5
ALTER ROLE agent_reader CONNECTION LIMIT -1;
