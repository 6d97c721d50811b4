DELETE FROM mysql.db WHERE user = '' AND host = {{ host }} AND db = {{ database }};
FLUSH PRIVILEGES
