-- what: transactions start read-write
-- since: 13
-- check: read-only-default
-- names: read-write
ALTER ROLE agent_reader RESET default_transaction_read_only;
