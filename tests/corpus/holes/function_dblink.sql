-- what: dblink opens further sessions
-- since: 13
-- check: native-routines
-- names: dblink
CREATE EXTENSION dblink;
