-- what: BYPASSRLS skips row security
-- since: 13
-- check: role-attributes
-- names: BYPASSRLS
ALTER ROLE agent_reader BYPASSRLS;
