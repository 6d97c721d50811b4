EXEC msdb.dbo.sp_delete_job @job_name = {{ job }}
