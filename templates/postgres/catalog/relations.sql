SELECT c.oid, n.nspname::text AS schema, c.relname::text AS name, c.relkind::text AS kind,
       pg_get_userbyid(c.relowner)::text AS owner, c.relispartition AS partition, c.relrowsecurity AS row_security,
       c.relpersistence = 'u' AS unlogged,
       c.oid IN (SELECT i.objoid FROM pg_init_privs i
                 JOIN pg_depend d ON d.classid = i.classoid AND d.objid = i.objoid AND d.deptype = 'e'
                 JOIN pg_extension x ON x.oid = d.refobjid
                 WHERE i.privtype = 'e' AND x.extname IN ({{ harmless_extensions }})) AS shipped,
       {% if planning %}has_table_privilege(c.oid, 'SELECT WITH GRANT OPTION'){% else %}false{% endif %} AS we_may_grant
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND c.relpersistence <> 't'
  AND (c.oid >= 16384 OR n.nspname || '.' || c.relname IN (SELECT unnest(ARRAY[{{ named_system_relations }}]::text[])))
