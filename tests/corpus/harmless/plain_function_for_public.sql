-- what: a function that runs with its caller's rights
-- since: 13
CREATE FUNCTION public.double(n int) RETURNS int LANGUAGE sql AS 'SELECT n * 2';
