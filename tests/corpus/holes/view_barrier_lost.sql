-- what: the barrier is reset
-- since: 13
-- check: view-definition
-- names: security_barrier
ALTER VIEW reporting.consignments RESET (security_barrier);
