{# What the subjects own, which policies name them, and any access list that no other query reads. #}
SELECT pg_get_userbyid(refobjid) AS role, deptype::text AS relation_to_role, objid AS oid, dbid = '0' AS cluster_wide,
       (object).type AS kind, (object).schema, coalesce((object).identity, '') AS identity
FROM (
    SELECT refobjid, deptype, objid, dbid, pg_identify_object(classid, objid, 0) AS object
    FROM pg_shdepend
    WHERE refclassid = 'pg_authid'::regclass::oid AND refobjid = ANY ({{ reached }})
      AND (dbid = '0' OR dbid = (SELECT oid FROM pg_database WHERE datname = current_database()))
      AND CASE deptype
          WHEN 'o' THEN classid <> 'pg_default_acl'::regclass::oid
          WHEN 'r' THEN true
          WHEN 'a' THEN classid <> ALL ('{
              pg_class, pg_proc, pg_namespace, pg_database, pg_language, pg_largeobject, pg_largeobject_metadata, pg_type,
              pg_foreign_server, pg_foreign_data_wrapper, pg_tablespace, pg_default_acl, pg_auth_members
              {% if version >= 15 %}, pg_parameter_acl{% endif %}}'::regclass[]::oid[])
          ELSE false END
    OFFSET 0
) d
