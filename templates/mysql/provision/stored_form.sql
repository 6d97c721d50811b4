{# How both servers print the start of a view made from `from` and `columns`. #}
select {% for column in columns %}{{ source }}.{{ column.name }} AS {{ column.name }}{% if not loop.last %},{% endif %}{% endfor %} from {{ source }}
