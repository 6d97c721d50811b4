-- what: a direct grant of CONNECT on another database
-- since: 13
-- check: other-databases
-- names: postgres
-- witness: SELECT 1
-- witness-db: postgres
GRANT CONNECT ON DATABASE postgres TO agent_reader;
