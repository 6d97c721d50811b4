-- what: another role may read a view too
-- since: 13
GRANT USAGE ON SCHEMA reporting TO analysts;
GRANT SELECT ON reporting.depots TO analysts;
