{# SQL Server has no read-only transaction. This one is never committed. #}
SET LOCK_TIMEOUT {{ lock }};
SET QUERY_GOVERNOR_COST_LIMIT {{ cost }};
BEGIN TRANSACTION
