{# The search path comes first: the login may own look-alikes of catalog names and operators. #}
{% if own_transaction %}
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
{% endif %}
SET LOCAL search_path = pg_catalog, pg_temp
