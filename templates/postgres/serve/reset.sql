{# The rollback undoes settings, roles, cursors and locks, but for these. DISCARD ALL would also drop the driver's own statements. #}
ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()
