SELECT FROM pg_catalog.pg_namespace WHERE pg_catalog.has_schema_privilege('public', oid, 'CREATE') AND nspacl IS NOT NULL
