{# The access lists of routines and relations, as initdb or an extension's script left them. #}
SELECT objoid AS oid, objsubid AS position, classoid = 'pg_proc'::regclass::oid AS of_routine, array_to_string(initprivs, ',') AS acl
FROM pg_init_privs WHERE classoid = 'pg_proc'::regclass::oid OR classoid = 'pg_class'::regclass::oid
