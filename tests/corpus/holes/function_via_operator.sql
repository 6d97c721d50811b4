-- what: an operator reaches a definer function in a schema the agent cannot use
-- since: 13
-- check: definer-routines
-- names: customer_contact
-- witness: SELECT OPERATOR(reporting.@@@) 1
GRANT EXECUTE ON FUNCTION ops.customer_contact(int) TO PUBLIC;
CREATE OPERATOR reporting.@@@ (FUNCTION = ops.customer_contact, RIGHTARG = int);
