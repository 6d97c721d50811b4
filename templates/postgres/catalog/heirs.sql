{# Table inheritance, not partitioning: a child's rows show through its parent. #}
SELECT i.inhparent AS parent, i.inhrelid AS child
FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid
WHERE NOT c.relispartition AND c.relkind IN ('r', 'f')
ORDER BY 1, 2
