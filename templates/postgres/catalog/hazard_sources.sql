{# Whether hazards.sql, which is slow to plan, could find anything on a user's relation. #}
SELECT EXISTS (
    SELECT FROM pg_foreign_table
    UNION ALL
    SELECT FROM pg_rewrite WHERE oid >= '16384' AND ev_type <> '1'
    UNION ALL
    SELECT FROM pg_depend
    WHERE refclassid = ANY ('{pg_proc, pg_operator}'::regclass[]::oid[]) AND refobjid >= '16384' AND classid <> 'pg_trigger'::regclass::oid
) AS exist
