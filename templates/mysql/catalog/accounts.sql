{# Only whether there is a password leaves the server. Locked and expired is how we create an account. #}
{% if mariadb %}
SELECT user, host, IFNULL(JSON_VALUE(priv, '$.account_locked') IN ('1', 'true'), 0),
       IFNULL(JSON_VALUE(priv, '$.plugin'), 'mysql_native_password') LIKE '%password' AND IFNULL(JSON_VALUE(priv, '$.authentication_string'), '') = ''
           OR IFNULL(JSON_VALUE(priv, '$.account_locked') IN ('1', 'true') AND JSON_VALUE(priv, '$.password_last_changed') = '0', 0),
       IFNULL(JSON_VALUE(priv, '$.max_user_connections'), 0) + 0, ROUND(IFNULL(JSON_VALUE(priv, '$.max_statement_time'), 0) * 1000)
FROM mysql.global_priv WHERE host <> '' AND
{% else %}
SELECT user, host, account_locked = 'Y', 
       plugin LIKE '%password' AND IFNULL(authentication_string, '') = '' OR account_locked = 'Y' AND password_expired = 'Y', max_user_connections, 0
FROM mysql.user WHERE
{% endif %}
 user IN ('', {{ users }})
