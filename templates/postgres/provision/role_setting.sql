ALTER ROLE {{ role }}{% if database %} IN DATABASE {{ database }}{% endif %} {% if values %}SET {{ name }} = {{ values }}{% else %}RESET {{ name }}{% endif %}
