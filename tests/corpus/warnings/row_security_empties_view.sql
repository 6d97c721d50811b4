-- what: row security hides every row from the view owner
-- since: 13
-- check: allowed-read
-- names: row security
ALTER TABLE ops.depots ENABLE ROW LEVEL SECURITY;
