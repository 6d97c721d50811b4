{% for p in action.parameters if p.is_key %}{% if not loop.first %} AND {% endif %}{{ p.column }} = {{ p.variable }}{% endfor %}{% if action.filter %} AND ({{ action.filter }}){% endif %}
