SELECT table_schema, table_name, table_type = 'VIEW', IFNULL(engine IN ('FEDERATED', 'CONNECT', 'SPIDER', 'S3'), 0),
       IFNULL(engine = 'MRG_MyISAM', 0), table_type = 'SYSTEM VERSIONED'
FROM information_schema.tables WHERE table_schema NOT IN ({{ system_databases }})
