-- what: a right that no check knows, written into the catalog
-- since: 13
-- check: other-rights
-- names: schema hr
-- repair: impossible
UPDATE pg_namespace SET nspacl = nspacl || makeaclitem('agent_reader'::regrole, nspowner, 'DELETE', false) WHERE nspname = 'hr';
