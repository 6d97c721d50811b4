-- what: SELECT on a sequence
-- since: 13
-- check: sequences
-- names: invoice_no_seq
GRANT SELECT ON ops.invoice_no_seq TO PUBLIC;
