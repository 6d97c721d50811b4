SELECT DISTINCT role_name, role_host FROM information_schema.applicable_roles WHERE is_mandatory = 'YES'
