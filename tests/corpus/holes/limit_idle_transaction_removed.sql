-- what: an idle transaction can hold its locks far longer than intended
-- since: 13
-- check: idle-timeout
-- names: idle_in_transaction
-- witness: SELECT setting FROM pg_settings WHERE name = 'idle_in_transaction_session_timeout' AND setting = '0'
DO $$ BEGIN EXECUTE format('ALTER ROLE agent_reader IN DATABASE %I SET idle_in_transaction_session_timeout = 0', current_database()); END $$;
