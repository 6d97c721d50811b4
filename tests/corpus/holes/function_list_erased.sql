-- what: a built-in's access list is erased, which opens it to all
-- since: 13
-- check: server-files
-- names: pg_ls_dir
-- witness: SELECT pg_ls_dir('.') LIMIT 1
UPDATE pg_proc SET proacl = NULL WHERE proname = 'pg_ls_dir';
