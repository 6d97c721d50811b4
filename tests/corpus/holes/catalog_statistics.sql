-- what: SELECT on pg_statistic shows sample values from every table
-- since: 13
-- check: system-catalogs
-- names: pg_statistic
-- witness: SELECT starelid FROM pg_statistic LIMIT 1
GRANT SELECT ON pg_statistic TO agent_reader;
