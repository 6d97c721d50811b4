EXEC master.sys.sp_executesql {{ statement }}
