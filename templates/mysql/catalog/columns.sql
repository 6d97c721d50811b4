SELECT table_schema, table_name, column_name, ordinal_position, extra NOT LIKE '% GENERATED%', data_type
FROM information_schema.columns WHERE table_schema NOT IN ({{ system_databases }})
