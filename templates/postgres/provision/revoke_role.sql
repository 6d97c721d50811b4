REVOKE {{ role }} FROM {{ member }}{% if grantor %} GRANTED BY {{ grantor }}{% endif %}
