CREATE ROLE {{ role }} {% if connections %}LOGIN NOINHERIT CONNECTION LIMIT {{ connections }}{% else %}NOLOGIN{% endif %}
