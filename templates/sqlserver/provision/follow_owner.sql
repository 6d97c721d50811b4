DECLARE @owner int = OBJECTPROPERTY(OBJECT_ID({{ source }}), 'OwnerId');
DECLARE @statement nvarchar(max) = N'ALTER AUTHORIZATION ON OBJECT::' + {{ view }} + N' TO ' + QUOTENAME(USER_NAME(@owner));
IF @owner <> OBJECTPROPERTY(OBJECT_ID({{ view }}), 'OwnerId') EXEC (@statement)
