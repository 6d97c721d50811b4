COMMENT ON {{ kind }} {{ name }} IS {% if text %}{{ text }}{% else %}NULL{% endif %}
