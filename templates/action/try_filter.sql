{% if engine == "postgres" %}SET LOCAL search_path = pg_catalog, pg_temp; {% endif %}SELECT 1 FROM {{ table }} WHERE 1 = 0 AND ({{ filter }})
