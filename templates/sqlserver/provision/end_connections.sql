DECLARE @kills nvarchar(max) = (
    SELECT N'BEGIN TRY KILL ' + CAST(session_id AS nvarchar(10)) + N' END TRY BEGIN CATCH IF ERROR_NUMBER() <> 6106 THROW END CATCH; '
    FROM sys.dm_exec_sessions s
    WHERE s.is_user_process = 1 AND s.original_login_name = {{ login }}{% if database %} AND s.authenticating_database_id = DB_ID({{ database }}){% endif %}

    FOR XML PATH(''), TYPE).value('.', 'nvarchar(max)');
IF @kills IS NOT NULL EXEC (@kills);
/* rows: ended */
SELECT ISNULL((LEN(@kills) - LEN(REPLACE(@kills, N'KILL', N''))) / 4, 0) AS [id]
