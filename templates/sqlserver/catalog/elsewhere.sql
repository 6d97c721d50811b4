IF HAS_DBACCESS({{ name }}) = 1 EXEC {{ database }}.sys.sp_executesql {{ inner }}
