{# By oid, which needs no right to the schema. The transaction is read-only and the value out of range. #}
{% if write %}SELECT setval({{ oid }}::oid, -9223372036854775808){% else %}SELECT currval({{ oid }}::oid) IS NULL{% endif %}
