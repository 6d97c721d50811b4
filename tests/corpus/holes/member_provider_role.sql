-- what: a cloud provider's role has powers that no grant shows
-- since: 13
-- check: role-membership
-- names: rds_superuser
CREATE ROLE rds_superuser;
GRANT rds_superuser TO agent_reader;
