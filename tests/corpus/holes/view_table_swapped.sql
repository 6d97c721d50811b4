-- what: the view stays on a table that was swapped out
-- since: 13
-- check: view-definition
-- names: swapped out
ALTER TABLE ops.depots RENAME TO depots_old;
CREATE TABLE ops.depots (LIKE ops.depots_old);
