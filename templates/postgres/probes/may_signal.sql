{# No signal is harmless, so the server is asked instead. #}
SELECT WHERE pg_has_role('pg_signal_backend', 'USAGE')
