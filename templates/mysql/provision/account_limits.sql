{# MySQL skips a comment of this form, and MariaDB runs it. #}
ALTER USER {{ account }} WITH MAX_USER_CONNECTIONS {{ connections }} /*M! MAX_STATEMENT_TIME {{ seconds }} */
