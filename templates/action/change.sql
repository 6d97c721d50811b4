{% if action.verb == "insert" %}INSERT INTO {{ action.table }} ({{ action.parameters | map(attribute="column") | list }}) VALUES ({{ action.parameters | map(attribute="variable") | list }})
{%- elif action.verb == "delete" %}DELETE FROM {{ action.table }} WHERE {% include "action/match.sql" %}
{%- else %}UPDATE {{ action.table }} SET {% for p in action.parameters | rejectattr("is_key") | list %}{{ p.column }} = {{ p.variable }}{% if not loop.last %}, {% endif %}{% endfor %} WHERE {% include "action/match.sql" %}
{%- endif %}
