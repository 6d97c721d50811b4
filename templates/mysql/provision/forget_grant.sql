{% for table in tables %}
DELETE FROM mysql.{{ table }} WHERE user = {{ user }} AND host = {{ host }} AND db = {{ database }};
{% endfor %}
FLUSH PRIVILEGES
