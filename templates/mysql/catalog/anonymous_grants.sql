{# These rows apply to every account from a matching host, and need no anonymous account to exist. #}
SELECT * FROM mysql.db WHERE user = '' AND host <> ''
