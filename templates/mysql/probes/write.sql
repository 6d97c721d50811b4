{# Rollback protects nothing here, and EXPLAIN can run a function. Preparing checks the right and does no more. #}
/* prepared only */ {% if form == "live-comment" %}/*!50000 {% endif %}
{% if privilege == "INSERT" %}INSERT INTO {{ relation }} ({{ column }}) VALUES (NULL){% endif %}
{% if privilege == "UPDATE" %}UPDATE {{ relation }} SET {{ column }} = NULL{% endif %}
{% if privilege == "DELETE" %}DELETE FROM {{ relation }}{% endif %}
{% if form == "live-comment" %} */{% endif %}
