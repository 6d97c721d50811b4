{# With no rows asked for, the server checks rights and reads nothing. #}
SELECT TOP (0) 1 WHERE EXISTS ({{ statement }})
