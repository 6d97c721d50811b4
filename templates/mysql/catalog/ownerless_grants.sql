{# These rows apply to a login from any matching host, whether or not such an account exists. #}
SELECT * FROM mysql.{{ table }} WHERE user IN ('', {{ user }}) AND host <> ''
