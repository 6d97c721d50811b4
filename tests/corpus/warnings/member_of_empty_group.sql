-- what: a group that grants nothing yet
-- since: 13
-- check: role-membership
-- names: reporting_users
CREATE ROLE reporting_users;
GRANT reporting_users TO agent_reader;
