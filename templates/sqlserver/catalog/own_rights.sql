{# The agent's own token. Whatever it holds any right on is visible to it. #}
/* rows: own_rights */
SELECT CAST(NULL AS nvarchar(128)) AS [schema], CAST(NULL AS nvarchar(128)) AS [object], CAST(NULL AS nvarchar(2)) AS [kind],
       CAST(permission_name AS nvarchar(128)) COLLATE DATABASE_DEFAULT AS [permission], CAST(1 AS bit) AS [held]
FROM sys.fn_my_permissions(NULL, 'DATABASE')
UNION ALL
SELECT s.name COLLATE DATABASE_DEFAULT, o.name COLLATE DATABASE_DEFAULT, CAST(RTRIM(o.type) AS nvarchar(2)) COLLATE DATABASE_DEFAULT, p.permission, CAST(h.held AS bit)
FROM sys.objects o
JOIN sys.schemas s ON s.schema_id = o.schema_id
JOIN (VALUES (N'SELECT', 1), (N'INSERT', 1), (N'UPDATE', 1), (N'DELETE', 1), (N'ALTER', 1), (N'EXECUTE', 0), (N'ALTER', 0)) p (permission, on_rows)
  ON p.on_rows = CASE WHEN o.type IN ('U', 'V') THEN 1 WHEN o.type IN ('P', 'PC', 'FN', 'FS') THEN 0 END
CROSS APPLY (SELECT HAS_PERMS_BY_NAME(QUOTENAME(s.name) + N'.' + QUOTENAME(o.name), 'OBJECT', p.permission) AS held) h
WHERE o.is_ms_shipped = 0 AND ISNULL(h.held, 1) = 1
{% if with_columns %}
UNION ALL
SELECT DISTINCT s.name COLLATE DATABASE_DEFAULT, o.name COLLATE DATABASE_DEFAULT, N'U', p.permission, CAST(1 AS bit)
FROM sys.objects o
JOIN sys.schemas s ON s.schema_id = o.schema_id
JOIN sys.columns c ON c.object_id = o.object_id
CROSS JOIN (VALUES (N'SELECT'), (N'UPDATE')) p (permission)
WHERE o.is_ms_shipped = 0 AND o.type IN ('U', 'V')
  AND HAS_PERMS_BY_NAME(QUOTENAME(s.name) + N'.' + QUOTENAME(o.name), 'OBJECT', p.permission, c.name, 'COLUMN') = 1
{% endif %}
