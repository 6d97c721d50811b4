SELECT @@version, CURRENT_USER(), CONCAT_WS(':', @@hostname, @@port, @@datadir), @@global.read_only + 0 > 0, @@global.event_scheduler = 'ON',
{% if mariadb %}
       0, '', ROUND(@@session.max_statement_time * 1000), @@session.max_user_connections
{% else %}
       @@global.partial_revokes, @@global.mandatory_roles, @@session.max_execution_time, @@session.max_user_connections
{% endif %}
