SET LOCAL statement_timeout = 0; SELECT WHERE current_setting('statement_timeout') = '0'
