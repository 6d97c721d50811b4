-- what: stored credentials for the agent
-- since: 13
-- check: foreign-servers
-- names: billing
-- repair: manual
CREATE FOREIGN DATA WRAPPER inert;
CREATE SERVER billing FOREIGN DATA WRAPPER inert;
CREATE USER MAPPING FOR agent_reader SERVER billing;
