SELECT 1 FROM (SELECT {% for p in action.parameters %}{{ p.variable }} AS {{ p.column }}{% if not loop.last %}, {% endif %}{% endfor %}) AS {{ action.table_name }} WHERE ({{ action.filter }})
