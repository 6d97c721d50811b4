CREATE ROLE homemade_reader LOGIN PASSWORD NULL;
GRANT USAGE ON SCHEMA ops TO homemade_reader;
GRANT SELECT ON ALL TABLES IN SCHEMA ops TO homemade_reader;
ALTER ROLE homemade_reader SET default_transaction_read_only = on
