{# Whatever has an access list, and the tables, views and sequences that are asked for. #}
SELECT oid, relnamespace AS namespace, relname AS name, relkind AS kind, relowner AS owner, relispartition AS partition,
       relrowsecurity AS row_security, relpersistence AS persistence, array_to_string(relacl, ',') AS acl,
{# An owner always may, and that is far quicker to ask. #}
       {% if planning %}pg_has_role(relowner, 'USAGE') OR has_table_privilege(oid, 'SELECT WITH GRANT OPTION') IS TRUE{% else %}false{% endif %} AS we_may_grant
FROM pg_class
WHERE relpersistence <> 't' AND (relacl IS NOT NULL
{% if with_objects %}
    OR relkind = ANY ('{r,p,v,m,f,S}') AND (oid >= '16384'{% if built_in_names %} OR relname IN ({{ built_in_names }}){% endif %})
{% if only_named %}
       AND (relkind = 'v' OR relname IN (SELECT unnest(ARRAY[{{ table_names }}]::name[]))
            {% if whole_schemas %}OR relnamespace IN (SELECT oid FROM pg_namespace WHERE nspname IN ({{ whole_schemas }})){% endif %})
{% endif %}
{% endif %}
)
