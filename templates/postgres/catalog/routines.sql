{# Every routine that could matter. Objects that initdb made have an oid below 16384. #}
SELECT oid, pronamespace AS namespace, proname AS name, oidvectortypes(proargtypes) AS arguments, proargtypes AS argument_types,
       prorettype AS result_type, proowner AS owner, prolang AS language, prokind AS kind, prosecdef AS definer,
       provolatile AS volatility, provariadic AS variadic_type, array_to_string(coalesce(proacl, acldefault('f', proowner)), ',') AS acl,
       {% if planning %}pg_has_role(proowner, 'USAGE') OR has_function_privilege(oid, 'EXECUTE WITH GRANT OPTION') IS TRUE{% else %}false{% endif %} AS we_may_grant
FROM pg_proc
{% if only is defined %}
WHERE oid = ANY ({{ only }})
{% else %}
WHERE oid >= '16384' OR prosecdef OR proacl IS NOT NULL OR proname IN ({{ named_routines }})
{% endif %}
