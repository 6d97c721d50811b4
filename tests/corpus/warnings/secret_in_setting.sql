-- what: a secret kept where every login can read it
-- since: 13
-- check: secret-settings
-- names: app.jwt_secret
ALTER DATABASE freight SET app.jwt_secret = 'ACCT-000001';
