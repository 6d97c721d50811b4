/* prepared only */ SELECT authentication_string FROM mysql.user
