-- what: a table behind a view gains a child
-- since: 13
-- check: inherited-rows
-- names: ops.secret_depots
CREATE TABLE ops.secret_depots () INHERITS (ops.depots);
