CREATE SCHEMA {{ name }} AUTHORIZATION {{ owner }}
