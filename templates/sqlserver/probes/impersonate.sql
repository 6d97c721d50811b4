{# The cookie is thrown away, so nothing on this connection can revert. #}
DECLARE @cookie varbinary(8000);
EXECUTE AS USER = {{ user }} WITH COOKIE INTO @cookie
