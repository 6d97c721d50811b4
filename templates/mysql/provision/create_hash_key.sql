{# Made on the server, so that no plan ever holds it. Two statements, as GTID consistency can forbid CREATE ... SELECT. #}
{% if fill %}
INSERT INTO {{ name }} (k) SELECT RANDOM_BYTES(32) FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM {{ name }})
{% else %}
CREATE TABLE IF NOT EXISTS {{ name }} (id TINYINT PRIMARY KEY DEFAULT 1, k BINARY(32) NOT NULL)
{% endif %}
