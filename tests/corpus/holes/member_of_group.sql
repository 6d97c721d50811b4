-- what: membership of a broad reading group
-- since: 13
-- check: role-membership
-- names: analysts
-- witness: SET ROLE analysts; SELECT email FROM ops.customers LIMIT 1
GRANT analysts TO agent_reader;
