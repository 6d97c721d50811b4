WITH {% include "catalog/notable_routines.sql" %}

SELECT p.oid, n.nspname::text AS schema, p.proname::text AS name, oidvectortypes(p.proargtypes) AS arguments,
       pg_get_userbyid(p.proowner)::text AS owner,
       ARRAY(SELECT format_type(t, NULL) FROM unnest(p.proargtypes) AS t) AS argument_types,
       p.prosecdef AS definer, p.provolatile = 'v' AS volatile, p.provariadic <> 0 AS variadic,
       p.prorettype = 'trigger'::regtype AS trigger,
       p.prorettype <> 'event_trigger'::regtype AND NOT 'internal'::regtype::oid = ANY (p.proargtypes) AS callable,
       p.prokind = 'f' AND NOT EXISTS (SELECT FROM pg_type t WHERE t.oid = ANY (p.proargtypes) AND t.typtype = 'p') AS plain_function,
       native.oid IS NOT NULL AS native, native.extension,
       restricted.oid IS NOT NULL AS restricted, risky_aggregate.step AS risky_step,
       has_function_privilege(p.oid, 'EXECUTE WITH GRANT OPTION') AS we_may_grant
FROM notable
JOIN pg_proc p USING (oid)
JOIN pg_namespace n ON n.oid = p.pronamespace
LEFT JOIN native ON native.oid = p.oid
LEFT JOIN restricted ON restricted.oid = p.oid
LEFT JOIN risky_aggregate ON risky_aggregate.oid = p.oid
WHERE n.nspname !~ '^pg_temp_'
ORDER BY n.nspname, p.proname, p.oid
