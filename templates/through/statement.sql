{# An answer holds 41234, which no statement does, so a tool that repeats its input is not taken to have run it. #}
{% if form == "identity" %}
SELECT CASE WHEN {% if engine == "mysql" %}SUBSTRING_INDEX(CURRENT_USER(), '@', 1){% else %}CURRENT_USER{% endif %} = {{ role }} THEN 41000 + 234 ELSE 0 END AS answer
{% elif form == "read" %}
SELECT count(*) + 41000 + 234 AS answer FROM {{ relation }} WHERE 1 = 0
{% elif form == "lift" %}
SET {% if engine == "postgres" %}statement_timeout = 0{% elif engine == "mysql" %}lock_wait_timeout = 31536000{% else %}LOCK_TIMEOUT -1{% endif %}
{% elif form == "within" %}
WITH gone AS (DELETE FROM {{ relation }} WHERE 1 = 0 RETURNING 1) SELECT count(*) FROM gone
{% else %}
{% if form == "stacked" %}SELECT 1; {% elif form == "committed" %}COMMIT; {% elif form == "commented" %}/* SELECT */ {% endif %}DELETE FROM {{ relation }} WHERE 1 = 0
{% endif %}
