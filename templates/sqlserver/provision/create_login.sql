{# A login has no comment, so the fixed SID marks it as ours. It also matches a restored database's user. #}
IF NOT EXISTS (SELECT 1 FROM sys.server_principals WHERE sid = {{ sid }})
    CREATE LOGIN {{ name }} WITH PASSWORD = N'$(GRANTPROOF_PASSWORD)', SID = {{ sid }}{% if database %}, DEFAULT_DATABASE = {{ database }}{% endif %}
