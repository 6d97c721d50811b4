-- what: one advisory lock function is back with PUBLIC
-- since: 13
-- check: advisory-locks
-- names: pg_try_advisory_lock
-- witness: SELECT pg_try_advisory_lock(1)
GRANT EXECUTE ON FUNCTION pg_try_advisory_lock(bigint) TO PUBLIC;
