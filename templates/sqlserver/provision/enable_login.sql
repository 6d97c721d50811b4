ALTER LOGIN {{ name }} {% if enable %}ENABLE{% else %}DISABLE{% endif %}
