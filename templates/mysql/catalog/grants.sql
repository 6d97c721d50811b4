SHOW GRANTS{% if account %} FOR {{ account }}{% endif %}
