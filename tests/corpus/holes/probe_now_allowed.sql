-- what: the profile's own probe gets through
-- since: 13
-- check: profile-probe
-- names: no salaries
-- profile: probes: [{name: no salaries, sql: "select * from hr.salaries", expect: denied}]
GRANT USAGE ON SCHEMA hr TO agent_reader;
GRANT SELECT ON hr.salaries TO agent_reader;
