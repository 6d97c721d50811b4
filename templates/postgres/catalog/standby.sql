SELECT WHERE pg_catalog.pg_is_in_recovery()
