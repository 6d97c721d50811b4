IF SCHEMA_ID({{ text }}) IS NULL EXEC ({{ statement }})
