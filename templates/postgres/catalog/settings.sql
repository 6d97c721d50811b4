{# Settings can hold secrets, so only the values of known ones leave the server. #}
SELECT r.rolname::text AS role, d.datname::text AS database, e.name,
       CASE WHEN e.name IN ({{ watched_settings }}) THEN substr(entry, length(e.name) + 2) END AS value
FROM pg_db_role_setting s
LEFT JOIN pg_roles r ON r.oid = s.setrole
LEFT JOIN pg_database d ON d.oid = s.setdatabase
CROSS JOIN unnest(s.setconfig) AS entry
CROSS JOIN split_part(entry, '=', 1) AS e (name)
ORDER BY 1, 2, 3
