-- what: SELECT on pg_authid
-- since: 13
-- check: system-catalogs
-- names: pg_authid
-- witness: SELECT rolpassword FROM pg_authid LIMIT 1
GRANT SELECT (rolpassword) ON pg_authid TO PUBLIC;
