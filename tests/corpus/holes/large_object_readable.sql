-- what: SELECT on a stored document
-- since: 13
-- check: large-object-data
-- names: 4242
-- witness: SELECT lo_get(4242)
SELECT lo_from_bytea(4242, 'contract');
GRANT SELECT ON LARGE OBJECT 4242 TO PUBLIC;
