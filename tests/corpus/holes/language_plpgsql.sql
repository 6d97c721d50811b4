-- what: DO blocks are back with PUBLIC
-- since: 13
-- check: do-blocks
-- names: plpgsql
-- witness: DO 'BEGIN END'; SELECT 'allowed'
GRANT USAGE ON LANGUAGE plpgsql TO PUBLIC;
