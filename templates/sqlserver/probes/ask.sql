DECLARE @held int = HAS_PERMS_BY_NAME({{ securable }}, {{ class }}, {{ permission }}); IF @held IS NULL THROW 50000, N'HAS_PERMS_BY_NAME gave NULL', 1; SELECT 1 WHERE @held = 1
