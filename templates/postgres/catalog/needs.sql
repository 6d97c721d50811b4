WITH chosen AS MATERIALIZED (
    SELECT v.oid FROM ({% include "catalog/our_views.sql" %}) v
    WHERE v.oid NOT IN (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = {{ twin_schema }})
)
SELECT need.view, need.relation, n.nspname::text AS schema, c.relname::text AS name, need.columns, need.implied,
       has_table_privilege(c.oid, 'SELECT WITH GRANT OPTION') AS we_may_grant
FROM ({% include "catalog/needs_of.sql" %}) need
JOIN pg_class c ON c.oid = need.relation
JOIN pg_namespace n ON n.oid = c.relnamespace
ORDER BY 1, 3, 4
