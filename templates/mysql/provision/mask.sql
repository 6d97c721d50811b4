{% set value = column.name %}
{% if column.mask == "domain" %}IF(LOCATE('@', {{ value }}) > 0, SUBSTRING_INDEX({{ value }}, '@', -1), NULL)
{%- elif column.mask == "last4" %}IF(CHAR_LENGTH({{ value }}) > 4, RIGHT({{ value }}, 4), NULL)
{%- elif column.mask == "year" %}YEAR({{ value }})
{%- elif column.mask == "is_set" %}({{ value }} IS NOT NULL)
{%- else %}SHA2(CONCAT((SELECT k FROM {{ hash_key }}), UNHEX(SHA2(CONCAT((SELECT k FROM {{ hash_key }}), CAST(CONVERT({{ value }} USING utf8mb4) AS BINARY)), 256))), 256)
{%- endif %}