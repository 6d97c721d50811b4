CREATE SCHEMA {% if if_missing %}IF NOT EXISTS {% endif %}{{ schema }}
