{# Any right on a table shows the histograms of all its columns, and they hold values. #}
SELECT schema_name, table_name, column_name FROM information_schema.column_statistics
