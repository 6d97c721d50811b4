{# The login's connections that are past a limit, each with the limit's name. #}
SELECT session_id, reason FROM (
    SELECT s.session_id, CASE
        WHEN r.total_elapsed_time > {{ statement }} THEN N'statement'
        WHEN r.wait_type LIKE N'LCK%' AND r.wait_time > {{ lock }} THEN N'lock'
        WHEN r.session_id IS NULL AND s.open_transaction_count > 0
             AND s.last_request_end_time < DATEADD(millisecond, -{{ idle }}, GETDATE()) THEN N'idle_transaction'
        WHEN DENSE_RANK() OVER (ORDER BY s.login_time, s.session_id) > {{ connections }} THEN N'connections' END AS reason
    FROM sys.dm_exec_sessions s LEFT JOIN sys.dm_exec_requests r ON r.session_id = s.session_id
    WHERE s.is_user_process = 1 AND s.original_login_name = {{ login }}{% if database %} AND s.authenticating_database_id = DB_ID({{ database }}){% endif %}

) AS judged WHERE reason IS NOT NULL
