{# No index or dependency leads to a column that is granted to PUBLIC, so every column is read. #}
SELECT a.attrelid AS relation, c.relnamespace AS namespace, c.relname AS relation_name, c.relowner AS owner,
       a.attnum AS position, a.attname AS name, array_to_string(a.attacl, ',') AS acl
FROM pg_attribute a, LATERAL (SELECT relnamespace, relname, relowner FROM pg_class WHERE oid = a.attrelid AND relpersistence <> 't' OFFSET 0) c
WHERE a.attacl IS NOT NULL AND NOT a.attisdropped
