{# Built-in views that have been changed to read a user's table, or given a rule. #}
SELECT (SELECT ev_class FROM pg_rewrite WHERE oid = objid) AS view
FROM pg_depend WHERE classid = 'pg_rewrite'::regclass::oid AND objid < '16384' AND refobjid >= '16384'
UNION ALL
SELECT ev_class FROM pg_rewrite WHERE ev_class < '16384' AND oid >= '16384'
