{# The oids of the views that are, or may be, this profile's. #}
SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'v' AND (
    n.nspname = {{ twin_schema }}
    OR c.relowner = (SELECT oid FROM pg_roles WHERE rolname = {{ view_owner }})
    OR n.nspname = {{ view_schema }} AND c.relname IN (
        SELECT unnest(ARRAY[{{ view_names }}]::name[])
        UNION SELECT t.relname FROM pg_class t JOIN pg_namespace s ON s.oid = t.relnamespace WHERE s.nspname = {{ twin_schema }}))
