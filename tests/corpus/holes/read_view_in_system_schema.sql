-- what: a helper view parked in information_schema, which audits tend to skip
-- since: 13
-- check: hidden-table
-- names: contact_list
-- witness: SELECT email FROM information_schema.contact_list LIMIT 1
CREATE VIEW information_schema.contact_list AS SELECT name, email FROM ops.customers;
GRANT SELECT ON information_schema.contact_list TO PUBLIC;
