-- what: the agent joins the group that keeps PUBLIC's rights
-- since: 13
-- check: temp-tables
-- names: grantproof_freight_strict
-- witness: BEGIN READ WRITE; SET ROLE grantproof_freight_strict; CREATE TEMP TABLE w (n int); SELECT 'allowed'; ROLLBACK
GRANT grantproof_freight_strict TO agent_reader;
