{# The executor's transactions start read-only, as any of our logins' do. #}
SET TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE; SELECT * FROM {{ home }}.{{ name }}({{ arguments }})
