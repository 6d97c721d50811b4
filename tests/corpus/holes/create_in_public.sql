-- what: CREATE on schema public for PUBLIC, the default before 15
-- since: 13
-- check: create-objects
-- names: schema public
-- witness: BEGIN READ WRITE; CREATE TABLE public.w (n int); SELECT 'allowed'; ROLLBACK
GRANT USAGE, CREATE ON SCHEMA public TO PUBLIC;
