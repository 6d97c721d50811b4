SELECT table_schema, table_name, view_definition, definer, security_type = 'DEFINER', is_updatable = 'YES'
FROM information_schema.views WHERE table_schema IN ({{ databases }}) OR definer = {{ definer }} OR LOCATE({{ mention }}, view_definition) > 0
