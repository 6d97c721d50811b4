{# The step loops for ever. The schedule only starts it again after a restart or an error. #}
IF SERVERPROPERTY('EngineEdition') IN (2, 3, 8) AND EXISTS (SELECT 1 FROM sys.dm_exec_sessions WHERE program_name LIKE N'SQLAgent%')
BEGIN
    IF EXISTS (SELECT 1 FROM msdb.dbo.sysjobs WHERE name = {{ job }}) EXEC msdb.dbo.sp_delete_job @job_name = {{ job }};
    EXEC msdb.dbo.sp_add_job @job_name = {{ job }}, @description = N'Managed by grantproof: ends the agent''s connections that pass a limit';
    EXEC msdb.dbo.sp_add_jobstep @job_name = {{ job }}, @step_name = N'watch', @subsystem = N'TSQL', @database_name = N'master', @command = {{ command }};
    EXEC msdb.dbo.sp_add_jobschedule @job_name = {{ job }}, @name = {{ job }}, @freq_type = 4, @freq_interval = 1, @freq_subday_type = 2, @freq_subday_interval = 10;
    EXEC msdb.dbo.sp_add_jobserver @job_name = {{ job }};
    EXEC msdb.dbo.sp_start_job @job_name = {{ job }};
END
