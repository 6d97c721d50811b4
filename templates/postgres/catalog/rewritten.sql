{# Built-in views that have been changed to read a user's table. #}
SELECT ev_class AS view FROM pg_rewrite w
WHERE ev_class < '16384' AND (SELECT true FROM pg_depend WHERE classid = 'pg_rewrite'::regclass::oid AND objid = w.oid AND refobjid >= '16384' LIMIT 1)
