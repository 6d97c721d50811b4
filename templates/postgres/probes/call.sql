{# Subqueries keep the planner from running the function, or folding a strict one away. #}
EXPLAIN SELECT {{ routine }}({% for type in types %}{% if variadic and loop.last %}VARIADIC {% endif %}(SELECT NULL::{{ type }}){% if not loop.last %}, {% endif %}{% endfor %})
