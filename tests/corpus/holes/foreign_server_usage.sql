-- what: USAGE on a foreign server
-- since: 13
-- check: foreign-servers
-- names: billing
-- witness: BEGIN READ WRITE; CREATE USER MAPPING FOR CURRENT_USER SERVER billing; SELECT 'allowed'; ROLLBACK
CREATE FOREIGN DATA WRAPPER inert;
CREATE SERVER billing FOREIGN DATA WRAPPER inert;
GRANT USAGE ON FOREIGN SERVER billing TO PUBLIC;
