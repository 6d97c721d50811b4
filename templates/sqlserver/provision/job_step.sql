SET NOCOUNT ON;
DECLARE @kills nvarchar(max);
WHILE 1 = 1
BEGIN
    SET @kills = (SELECT N'BEGIN TRY KILL ' + CAST(session_id AS nvarchar(10)) + N' END TRY BEGIN CATCH END CATCH; ' FROM (
{% include "provision/over_limit.sql" %}

    ) AS late FOR XML PATH(''));
    IF @kills IS NOT NULL EXEC (@kills);
    WAITFOR DELAY '00:00:00.500';
END
