SELECT a.attrelid AS relation, a.attnum AS position, a.attname::text AS name,
       a.atttypid AS type, a.atttypmod AS type_modifier, a.attcollation AS collation
FROM unnest({{ all_of }}::oid[]) AS wanted,
     LATERAL (SELECT * FROM pg_attribute WHERE attrelid = wanted AND attnum > 0 AND NOT attisdropped ORDER BY attnum) a
UNION ALL
SELECT a.attrelid, a.attnum, a.attname::text, a.atttypid, a.atttypmod, a.attcollation
FROM unnest({{ first_of }}::oid[]) AS wanted,
     LATERAL (SELECT * FROM pg_attribute WHERE attrelid = wanted AND attnum > 0 AND NOT attisdropped ORDER BY attnum LIMIT 1) a
