-- what: pg_signal_backend ends the application's sessions
-- since: 13
-- check: signal-backends
-- names: pg_signal_backend
GRANT pg_signal_backend TO agent_reader;
