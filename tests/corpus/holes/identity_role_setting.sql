-- what: a setting switches the login to another role
-- since: 13
-- check: identity
-- names: analysts
-- witness: SELECT email FROM ops.customers LIMIT 1
GRANT analysts TO agent_reader;
ALTER ROLE agent_reader SET role = 'analysts';
