EXEC sys.sp_dropextendedproperty N'MS_Description', {{ levels }}
