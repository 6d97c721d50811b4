-- what: TEMPORARY is back with PUBLIC
-- since: 13
-- check: temp-tables
-- names: freight
-- witness: BEGIN READ WRITE; CREATE TEMP TABLE w (n int); SELECT 'allowed'; ROLLBACK
DO $$ BEGIN EXECUTE format('GRANT TEMPORARY ON DATABASE %I TO PUBLIC', current_database()); END $$;
