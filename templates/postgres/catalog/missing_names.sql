{# A closed schema gives the same refusal for a name that does not exist. #}
SELECT named.schema, named.name
FROM unnest(ARRAY[{{ probed_schemas }}]::text[], ARRAY[{{ probed_names }}]::text[]) AS named (schema, name)
JOIN pg_namespace n ON n.nspname = named.schema
WHERE NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = named.name)
  AND NOT EXISTS (SELECT FROM pg_proc WHERE pronamespace = n.oid AND proname = named.name)
  AND NOT EXISTS (SELECT FROM pg_type WHERE typnamespace = n.oid AND typname = named.name)
