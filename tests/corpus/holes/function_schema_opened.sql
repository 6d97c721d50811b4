-- what: USAGE on a schema brings its definer functions within reach
-- since: 13
-- check: definer-routines
-- names: customer_contact
-- witness: SELECT ops.customer_contact(1)
GRANT USAGE ON SCHEMA ops TO PUBLIC;
