-- what: an ungranted information_schema view holds foreign passwords
-- since: 13
-- check: system-catalogs
-- names: _pg_user_mappings
GRANT SELECT ON information_schema._pg_user_mappings TO PUBLIC;
