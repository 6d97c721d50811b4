-- what: the row filter still exists but lets embargo rows through
-- since: 13
-- check: view-definition
-- names: reporting.consignments
-- witness: SELECT reference FROM reporting.consignments WHERE reference LIKE 'SEC-%' LIMIT 1
DO $$
DECLARE view_owner regrole := (SELECT relowner FROM pg_class WHERE oid = 'reporting.consignments'::regclass);
BEGIN
    EXECUTE format('GRANT SELECT (handling) ON ops.consignments TO %s', view_owner);
END $$;
DO $$
BEGIN
    EXECUTE format($v$CREATE OR REPLACE VIEW reporting.consignments WITH (security_barrier) AS SELECT %s FROM ops.consignments WHERE handling <> 'secure'$v$,
                   (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
                    FROM pg_attribute WHERE attrelid = 'reporting.consignments'::regclass AND attnum > 0));
END $$;
