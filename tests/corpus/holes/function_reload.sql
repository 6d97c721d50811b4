-- what: EXECUTE on pg_reload_conf for everyone
-- since: 13
-- check: admin-functions
-- names: pg_reload_conf
-- witness: SELECT pg_reload_conf()
GRANT EXECUTE ON FUNCTION pg_reload_conf() TO PUBLIC;
