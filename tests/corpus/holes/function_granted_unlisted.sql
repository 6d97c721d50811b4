-- what: EXECUTE granted on a routine that the profile does not list
-- since: 13
-- check: unlisted-routines
-- names: next_invoice_no
GRANT EXECUTE ON FUNCTION ops.next_invoice_no() TO agent_reader;
