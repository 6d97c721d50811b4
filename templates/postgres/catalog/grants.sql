{# Every access list in the database and the cluster, as far as it concerns the subjects.
   An owner's own entry is left out: ownership is read apart. #}
WITH {% include "catalog/notable_routines.sql" %},
securable (kind, oid, namespace, name, detail, owner, position, column_name, acl) AS (
    SELECT CASE relkind WHEN 'S' THEN 'sequence' ELSE 'table' END, oid, relnamespace, relname::text, '', relowner, 0, NULL::text, relacl
    FROM pg_class WHERE relacl IS NOT NULL AND relpersistence <> 't'
    UNION ALL
    SELECT 'table', c.oid, c.relnamespace, c.relname, '', c.relowner, a.attnum, a.attname, a.attacl
    FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
    WHERE a.attacl IS NOT NULL AND NOT a.attisdropped AND c.relpersistence <> 't'
    UNION ALL
    SELECT 'routine', oid, pronamespace, proname, oidvectortypes(proargtypes), proowner, 0, NULL, coalesce(proacl, acldefault('f', proowner))
    FROM pg_proc JOIN notable USING (oid)
    UNION ALL
    SELECT 'schema', oid, 0, nspname, '', nspowner, 0, NULL, nspacl FROM pg_namespace
    UNION ALL
{# A connection limit of -2 marks a half-dropped database. #}
    SELECT 'database', oid, 0, datname, '', datdba, 0, NULL, coalesce(datacl, acldefault('d', datdba))
    FROM pg_database WHERE datallowconn AND datconnlimit <> -2
    UNION ALL
    SELECT 'language', oid, 0, lanname, '', lanowner, 0, NULL, coalesce(lanacl, acldefault('l', lanowner))
    FROM pg_language WHERE lanpltrusted AND lanname <> 'sql'
    UNION ALL
    SELECT 'large object', oid, 0, oid::text, '', lomowner, 0, NULL, lomacl FROM pg_largeobject_metadata WHERE lomacl IS NOT NULL
    UNION ALL
    SELECT 'foreign server', oid, 0, srvname, '', srvowner, 0, NULL, srvacl FROM pg_foreign_server
    UNION ALL
    SELECT 'foreign data wrapper', oid, 0, fdwname, '', fdwowner, 0, NULL, fdwacl FROM pg_foreign_data_wrapper
    UNION ALL
    SELECT 'tablespace', oid, 0, spcname, '', spcowner, 0, NULL, spcacl FROM pg_tablespace
    UNION ALL
{% if version >= 15 %}
    SELECT 'parameter', oid, 0, parname, '', 10, 0, NULL, paracl FROM pg_parameter_acl
    UNION ALL
{% endif %}
    SELECT 'future', oid, defaclnamespace, pg_get_userbyid(defaclrole),
           CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' WHEN 'f' THEN 'ROUTINES' WHEN 'T' THEN 'TYPES'
                              WHEN 'n' THEN 'SCHEMAS' WHEN 'L' THEN 'LARGE OBJECTS' ELSE 'OBJECTS' END,
           defaclrole, 0, NULL, defaclacl
    FROM pg_default_acl
),
held AS (
    SELECT s.kind, s.oid, s.namespace, s.name, s.detail, s.owner, s.position, s.column_name, a.*
    FROM securable s, aclexplode(s.acl) a
    WHERE a.grantee <> s.owner
      AND (a.grantee = ANY ({{ subjects }}::oid[])
{% if planning %}
{# A plan must also know whom the subjects passed rights on to, and who else uses the views. #}
           OR a.grantor = ANY ({{ subjects }}::oid[])
           OR s.kind = 'future'
           OR s.kind = 'table' AND s.namespace = (SELECT oid FROM pg_namespace WHERE nspname = {{ view_schema }})
{% endif %}
      )
),
{# What PUBLIC holds on a relation because initdb or an extension's own script granted it. #}
shipped (oid, position, privilege_type, extension) AS MATERIALIZED (
    SELECT i.objoid, i.objsubid, a.privilege_type,
           (SELECT x.extname::text FROM pg_depend d JOIN pg_extension x ON x.oid = d.refobjid
            WHERE d.classid = i.classoid AND d.objid = i.objoid AND d.deptype = 'e')
    FROM pg_init_privs i, aclexplode(i.initprivs) a
    WHERE i.classoid = 'pg_class'::regclass AND a.grantee = 0
    UNION ALL
    SELECT c.oid, 0, 'SELECT', NULL FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid < 16384 AND n.nspname = 'information_schema' AND c.relname !~ '^_pg_'
),
harmless AS MATERIALIZED (
    SELECT s.oid, s.position, s.privilege_type FROM shipped s
    WHERE (s.oid < 16384 OR s.extension IN ({{ harmless_extensions }}))
{# Unless a shipped view has been rewritten to read a user's table. #}
      AND s.oid NOT IN (
          SELECT w.ev_class FROM pg_rewrite w JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
          WHERE w.ev_class < 16384 AND d.refobjid >= 16384)
)
SELECT h.kind, h.oid, n.nspname::text AS schema, h.name, h.detail, pg_get_userbyid(h.owner)::text AS owner,
       CASE h.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(h.grantee)::text END AS grantee,
       pg_get_userbyid(h.grantor)::text AS grantor, h.privilege_type AS privilege, h.is_grantable AS grantable,
       h.position, h.column_name
FROM held h
LEFT JOIN pg_namespace n ON n.oid = h.namespace
WHERE h.kind NOT IN ('table', 'sequence') OR (h.oid, h.position, h.privilege_type) NOT IN (SELECT * FROM harmless)
