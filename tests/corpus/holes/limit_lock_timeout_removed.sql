-- what: no lock timeout
-- since: 13
-- check: lock-timeout
-- names: lock_timeout
ALTER ROLE agent_reader RESET lock_timeout;
