{% if form == "table" %}CREATE TABLE {{ schema }}.grantproof_probe (){% endif %}
{% if form == "into" %}SELECT 1 AS n INTO {{ schema }}.grantproof_probe{% endif %}
{% if form == "temporary" %}CREATE TEMPORARY TABLE grantproof_probe (){% endif %}
{% if form == "schema" %}CREATE SCHEMA grantproof_probe{% endif %}
