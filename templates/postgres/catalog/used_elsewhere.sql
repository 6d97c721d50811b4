SELECT DISTINCT pg_get_userbyid(d.refobjid)::text AS role, b.datname::text AS database
FROM pg_shdepend d JOIN pg_database b ON b.oid = d.dbid
WHERE d.refclassid = 'pg_authid'::regclass AND d.refobjid = ANY ({{ subjects }}::oid[]) AND b.datname <> current_database()
