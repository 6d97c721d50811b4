-- what: a listed routine cannot be called
-- since: 13
-- check: allowed-routine
-- names: transit_days
-- profile: functions: [ops.transit_days]
REVOKE EXECUTE ON FUNCTION ops.transit_days FROM agent_reader, PUBLIC;
