{% if privilege == "INSERT" %}INSERT INTO {{ relation }} ({{ column }}) SELECT NULL WHERE 1 = 0{% endif %}
{% if privilege == "UPDATE" %}UPDATE {{ relation }} SET {{ column }} = NULL WHERE 1 = 0{% endif %}
{% if privilege == "DELETE" %}DELETE FROM {{ relation }} WHERE 1 = 0{% endif %}
