{# Every login sees itself and sa, whose id is 1. #}
SELECT TOP (1) 1 FROM sys.server_principals WHERE type IN ('S', 'U', 'E') AND principal_id <> 1 AND name <> ORIGINAL_LOGIN() AND name NOT LIKE N'##%'
