ALTER AUTHORIZATION ON {{ class }}::{{ name }} TO {{ owner }}
