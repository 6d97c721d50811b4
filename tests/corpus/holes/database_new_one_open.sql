-- what: a database created after provisioning lets PUBLIC connect
-- since: 13
-- check: other-databases
-- names: restore_test
-- witness: SELECT current_database()
-- witness-db: restore_test
CREATE DATABASE restore_test;
