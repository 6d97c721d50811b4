{# Common table expressions. `risky` routines can do more than their caller could in plain SQL.
   Objects that initdb made have an oid below 16384. #}
native AS MATERIALIZED (
    SELECT p.oid, p.provolatile, x.extname::text AS extension
    FROM pg_proc p
    JOIN pg_language l ON l.oid = p.prolang
    LEFT JOIN pg_depend d ON d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype IN ('e', 'i')
    LEFT JOIN pg_extension x ON d.deptype = 'e' AND x.oid = d.refobjid
    WHERE p.oid >= 16384 AND p.prokind <> 'a' AND (NOT l.lanpltrusted OR l.lanname IN ('c', 'internal'))
{# An internal dependency marks the constructors that come with a range type. #}
      AND NOT EXISTS (SELECT FROM pg_depend i WHERE i.classid = 'pg_proc'::regclass AND i.objid = p.oid AND i.deptype = 'i')
      AND p.prorettype::regtype::text !~ '_handler$'
),
restricted AS MATERIALIZED (
    SELECT objoid AS oid FROM pg_init_privs
    WHERE classoid = 'pg_proc'::regclass AND privtype = 'i'
      AND NOT EXISTS (SELECT FROM aclexplode(initprivs) a WHERE a.grantee = 0)
),
risky_itself AS MATERIALIZED (
    SELECT oid FROM pg_proc WHERE prosecdef
    UNION SELECT oid FROM restricted
    UNION SELECT oid FROM native WHERE extension IS NULL OR extension IN ({{ far_reaching_extensions }})
),
{# An aggregate runs its step functions without checking the caller's right to them. #}
risky_aggregate AS MATERIALIZED (
    SELECT a.aggfnoid::oid AS oid, min(step::regprocedure::text) AS step
    FROM pg_aggregate a,
         unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn,
                      aggmtransfn, aggminvtransfn, aggmfinalfn]::oid[]) AS step
    WHERE a.aggfnoid::oid >= 16384 AND step IN (SELECT oid FROM risky_itself)
    GROUP BY 1
),
risky AS (SELECT oid FROM risky_itself UNION SELECT oid FROM risky_aggregate),
notable AS MATERIALIZED (
    SELECT oid FROM risky
    UNION SELECT oid FROM native WHERE provolatile = 'v'
    UNION SELECT oid FROM pg_proc WHERE oid < 16384 AND proname IN ({{ watched_routines }})
{% if view_owner %}
    UNION {% include "catalog/view_routines.sql" %} AND w.ev_class IN (SELECT oid FROM pg_class WHERE relowner = (SELECT oid FROM pg_roles WHERE rolname = {{ view_owner }}))
{% endif %}
{% if listed_routines %}
    UNION SELECT oid FROM pg_proc WHERE proname IN ({{ listed_routines }})
{% endif %}
    UNION SELECT p.oid FROM pg_proc p, aclexplode(p.proacl) a
          WHERE p.proacl IS NOT NULL AND a.grantee <> 0 AND a.grantee = ANY ({{ subjects }}::oid[])
)
