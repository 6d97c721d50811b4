-- what: a superuser now owns a view
-- since: 13
-- check: view-definition
-- names: belongs to postgres
ALTER VIEW reporting.drivers OWNER TO postgres;
