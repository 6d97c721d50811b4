GRANT {{ role }} TO {{ members }}{% if version >= 16 %} WITH INHERIT TRUE, SET {% if may_become %}TRUE{% else %}FALSE{% endif %}{% endif %}
