SELECT FROM pg_catalog.pg_roles WHERE rolname = {{ role }} AND pg_catalog.strpos(pg_catalog.shobj_description(oid, 'pg_authid'), {{ marker }}) > 0
