SELECT table_schema, table_name, table_type = 'VIEW', IFNULL(engine IN ('FEDERATED', 'CONNECT', 'SPIDER', 'S3'), 0)
FROM information_schema.tables WHERE table_schema NOT IN ({{ system_databases }})
