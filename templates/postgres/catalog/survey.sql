WITH RECURSIVE base_type (oid, base) AS (
    SELECT oid, typbasetype FROM pg_type WHERE typtype = 'd'
    UNION ALL SELECT b.oid, t.typbasetype FROM base_type b JOIN pg_type t ON t.oid = b.base WHERE t.typtype = 'd'
),
{# Some schemas declare a foreign key only on the partitions. #}
reference AS MATERIALIZED (
    SELECT DISTINCT coalesce(pg_partition_root(k.conrelid), k.conrelid)::oid AS relation, own.attname AS column_name, n.nspname, c.relname, other.attname
    FROM pg_constraint k
    CROSS JOIN unnest(k.conkey, k.confkey) AS pair (own, other)
    JOIN pg_attribute own ON own.attrelid = k.conrelid AND own.attnum = pair.own
    JOIN pg_attribute other ON other.attrelid = k.confrelid AND other.attnum = pair.other
    JOIN pg_class c ON c.oid = k.confrelid AND NOT c.relispartition
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE k.contype = 'f'
)
SELECT n.nspname::text, c.relname::text, table_comment.description, c.relkind IN ('v', 'm', 'f'),
       CASE WHEN c.reltuples > 0 OR c.reltuples = 0 AND current_setting('server_version_num')::int >= 140000 THEN c.reltuples::bigint END,
       a.attnum::int, a.attname::text, format_type(a.atttypid, a.atttypmod), CASE t.typtype WHEN 'e' THEN 'enum' ELSE t.typname::text END,
       NOT a.attnotnull, coalesce(a.attnum = ANY (k.conkey), false), column_comment.description, r.nspname::text, r.relname::text, r.attname::text
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
{% if schemas or tables %}
{# Of any other table, only its name is needed. #}
 AND CASE WHEN n.nspname IN (NULL{% if schemas %}, {{ schemas }}{% endif %}) OR n.nspname || '.' || c.relname IN (SELECT unnest(ARRAY[{{ tables }}]::text[])) THEN NOT a.attisdropped ELSE a.attnum = 1 END
{% else %}
 AND NOT a.attisdropped
{% endif %}
LEFT JOIN (SELECT b.oid, b.base FROM base_type b JOIN pg_type t ON t.oid = b.base WHERE t.typtype <> 'd') b ON b.oid = a.atttypid
JOIN pg_type t ON t.oid = coalesce(b.base, a.atttypid)
LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
LEFT JOIN pg_description table_comment ON (table_comment.objoid, table_comment.classoid, table_comment.objsubid) = (c.oid, 'pg_class'::regclass, 0)
LEFT JOIN pg_description column_comment ON (column_comment.objoid, column_comment.classoid, column_comment.objsubid) = (c.oid, 'pg_class'::regclass, a.attnum)
LEFT JOIN reference r ON r.relation = c.oid AND r.column_name = a.attname
{% if only %}
WHERE c.oid = ANY ({{ only }}::oid[])
{% else %}
WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't' AND NOT c.relispartition AND n.nspname !~ '^grantproof_'
{% endif %}
{% if exposable %}
  AND has_table_privilege(c.oid, 'SELECT WITH GRANT OPTION') AND has_schema_privilege(n.oid, 'USAGE')
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
  AND NOT EXISTS (SELECT FROM pg_foreign_table f WHERE pg_partition_root(f.ftrelid) = c.oid)
{% endif %}
ORDER BY r.nspname, r.relname, r.attname
