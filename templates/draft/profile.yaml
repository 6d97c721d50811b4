# A draft, for you to review: {{ shown }} tables exposed, {{ withheld }} columns withheld.
# To expose a withheld column, remove the `# ` at the start of its line.
engine: {{ engine }}
role: {{ role }}
# owner: TEAM
# review_by: YYYY-MM-DD
# target: {kind: masked-copy}

{% if grants %}
tables:
{% else %}
schema: {{ schema }}
views:
{% endif %}
{% for entry in entries if not entry.closed %}
{% if grants %}
  {{ entry.key }}: [
{% else %}
  {{ entry.key }}:
    from: {{ entry.from }}
    columns: [
{% endif %}
{% for line in entry.shown %}
      {{ line }}
{% endfor %}
{% for column, why in entry.withheld %}
      # {{ column }},  # {{ why }}
{% endfor %}
     ]
{% endfor %}
{% for entry in entries if entry.closed %}
{% if loop.first %}

  # Withheld whole. Remove the columns that must stay hidden before you expose one.
{% endif %}
  # {{ entry.key }}: {% if not grants %}{from: {{ entry.from }}, columns: {% endif %}[{% for column, why in entry.withheld %}{{ column }}{{ "" if loop.last else ", " }}{% endfor %}]{{ "" if grants else "}" }}  # {{ entry.closed }}
{% endfor %}
