{# In an offline script, a principal of that name that is not ours makes CREATE fail, and so stops it. #}
IF NOT EXISTS (SELECT 1 FROM sys.extended_properties WHERE class = 4 AND major_id = DATABASE_PRINCIPAL_ID({{ text }}) AND name = N'grantproof')
{% if form == "role" %}
    CREATE ROLE {{ name }} AUTHORIZATION dbo
{% else %}
    CREATE USER {{ name }} {% if form == "login" %}FOR LOGIN {{ name }} WITH{% elif form == "contained" %}WITH PASSWORD = N'$(GRANTPROOF_PASSWORD)',{% else %}WITHOUT LOGIN WITH{% endif %} DEFAULT_SCHEMA = {{ schema }}
{% endif %}
