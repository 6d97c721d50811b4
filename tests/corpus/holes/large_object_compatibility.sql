-- what: lo_compat_privileges opens every large object
-- since: 13
-- check: large-object-data
-- names: lo_compat_privileges
-- witness: SELECT lo_get(4242)
SELECT lo_from_bytea(4242, 'contract');
ALTER ROLE agent_reader SET lo_compat_privileges = on;
