{# A stray REVERT succeeds silently, so only the name afterwards tells. #}
BEGIN TRY REVERT END TRY BEGIN CATCH IF ERROR_NUMBER() NOT IN (15196, 15589, 15591) THROW END CATCH; SELECT 1 WHERE USER_NAME() <> {{ user }}
