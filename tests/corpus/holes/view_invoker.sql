-- what: security_invoker is switched on
-- since: 15
-- check: view-definition
-- names: security_invoker
ALTER VIEW reporting.depots SET (security_invoker = on);
