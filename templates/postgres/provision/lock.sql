{# One apply at a time. The key is "grantprf" in ASCII. #}
SELECT pg_catalog.pg_advisory_xact_lock(7454127460279218790)
