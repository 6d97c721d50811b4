{# The parser gate reads strings in the standard way, so the server must too. #}
BEGIN READ ONLY; SET LOCAL standard_conforming_strings = on; SET LOCAL statement_timeout = {{ statement }}; SET LOCAL lock_timeout = {{ lock }}
