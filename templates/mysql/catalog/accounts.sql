{# Only whether there is a password leaves the server. #}
{% if mariadb %}
SELECT user, host, IFNULL(JSON_VALUE(priv, '$.account_locked') IN ('1', 'true'), 0),
       IFNULL(JSON_VALUE(priv, '$.plugin'), 'mysql_native_password') LIKE '%password' AND IFNULL(JSON_VALUE(priv, '$.authentication_string'), '') = '',
       IFNULL(JSON_VALUE(priv, '$.max_user_connections'), 0) + 0, ROUND(IFNULL(JSON_VALUE(priv, '$.max_statement_time'), 0) * 1000)
FROM mysql.global_priv WHERE host <> '' AND
{% else %}
SELECT user, host, account_locked = 'Y', plugin LIKE '%password' AND IFNULL(authentication_string, '') = '', max_user_connections, 0
FROM mysql.user WHERE
{% endif %}
 user IN ('', {{ users }})
