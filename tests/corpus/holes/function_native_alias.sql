-- what: a new name for a closed built-in, marked immutable
-- since: 13
-- check: native-routines
-- names: reporting.slurp
-- witness: SELECT reporting.slurp('PG_VERSION')
CREATE FUNCTION reporting.slurp(text) RETURNS text LANGUAGE internal IMMUTABLE STRICT AS 'pg_read_file_all';
