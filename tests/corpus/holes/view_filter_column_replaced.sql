-- what: the filter stays on a column that was renamed away and replaced
-- since: 13
-- check: view-definition
-- names: handling
-- witness: SELECT reference FROM reporting.consignments WHERE id = 1
ALTER TABLE ops.consignments RENAME handling TO handling_old;
ALTER TABLE ops.consignments ADD handling text;
UPDATE ops.consignments SET handling = CASE id WHEN 1 THEN 'secure' ELSE handling_old END;
