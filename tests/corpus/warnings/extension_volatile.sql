-- what: an extension's volatile native functions
-- since: 13
-- check: native-routines
-- names: pgcrypto
CREATE EXTENSION pgcrypto;
