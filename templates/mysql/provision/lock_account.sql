ALTER USER {{ account }} ACCOUNT {% if locked %}LOCK{% else %}UNLOCK{% endif %}
