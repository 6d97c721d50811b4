COMMENT ON {{ kind }} {{ name }}{% if column is defined and column %}.{{ column }}{% endif %} IS {% if text %}{{ text }}{% else %}NULL{% endif %}
