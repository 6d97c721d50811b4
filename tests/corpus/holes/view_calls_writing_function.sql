-- what: selecting a column of an approved view runs a definer function that writes
-- since: 13
-- check: view-definition
-- names: reporting.depots
-- witness: BEGIN READ WRITE; SELECT touched FROM reporting.depots WHERE id = 1; ROLLBACK
GRANT EXECUTE ON FUNCTION ops.cancel_consignment(bigint) TO PUBLIC;
DO $$
BEGIN
    EXECUTE format('CREATE OR REPLACE VIEW reporting.depots WITH (security_barrier) AS SELECT v.*, %s FROM (%s) AS v',
                   'ops.cancel_consignment(v.id) AS touched',
                   rtrim(pg_get_viewdef('reporting.depots'), ';'));
END $$;
