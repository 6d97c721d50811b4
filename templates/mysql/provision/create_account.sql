{# A password policy refuses an empty password even on a locked account, so the server makes one up that nobody sees. #}
{% if step == 0 %}
SET @create_account = CONCAT('CREATE USER IF NOT EXISTS ', {{ account }},
    ' IDENTIFIED BY ''aZ9!bY8#', TO_BASE64(RANDOM_BYTES(24)), ''' PASSWORD EXPIRE ACCOUNT LOCK')
{% elif step == 1 %}
PREPARE create_account FROM @create_account
{% else %}
EXECUTE create_account
{% endif %}
