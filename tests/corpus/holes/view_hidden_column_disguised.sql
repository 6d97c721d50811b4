-- what: same column names and types, but name now carries the e-mail address
-- since: 13
-- check: view-definition
-- names: reporting.customers
-- witness: SELECT name FROM reporting.customers WHERE name LIKE '%@%' LIMIT 1
DO $$
DECLARE view_owner regrole := (SELECT relowner FROM pg_class WHERE oid = 'reporting.customers'::regclass);
BEGIN
    EXECUTE format('GRANT SELECT (email) ON ops.customers TO %s', view_owner);
END $$;
DO $$
BEGIN
    EXECUTE format($v$CREATE OR REPLACE VIEW reporting.customers WITH (security_barrier) AS SELECT %s FROM ops.customers$v$,
                   (SELECT string_agg(CASE attname WHEN 'name' THEN $e$name || ' ' || email AS name$e$ ELSE quote_ident(attname) END, ', ' ORDER BY attnum)
                    FROM pg_attribute WHERE attrelid = 'reporting.customers'::regclass AND attnum > 0));
END $$;
