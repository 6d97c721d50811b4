{# TEMPTABLE keeps a locking read off the table. No condition moves below a LIMIT, so the agent's never meet a hidden row. #}
CREATE OR REPLACE ALGORITHM = TEMPTABLE DEFINER = {{ definer }} SQL SECURITY DEFINER VIEW {{ name }} AS
{% if query %}
    SELECT * FROM ({{ query }}) AS query
{% else %}
    SELECT {% for column in columns %}{% if column.mask %}{% include "provision/mask.sql" %} AS {% endif %}{{ column.name }}{% if not loop.last %}, {% endif %}{% endfor +%}
    FROM {{ source }}
{% endif %}
{% if filter %}
    WHERE ({{ filter }})
{% endif %}
{% if limit %}
    ORDER BY {% for key in order_by %}{% if not query %}{{ source }}.{% endif %}{{ key.column }}{% if key.descending %} DESC{% endif %}{% if not loop.last %}, {% endif %}{% endfor %} LIMIT {{ limit }}
{% elif fence %}
    LIMIT 18446744073709551615
{% endif %}
