SELECT TOP (1) 1 FROM sys.fn_my_permissions(NULL, 'SERVER') WHERE permission_name NOT IN (N'CONNECT SQL', N'VIEW ANY DATABASE'){% if auditing %} AND permission_name NOT LIKE N'VIEW %'{% endif %}
