ALTER USER {{ account }} IDENTIFIED BY {{ password }} ACCOUNT UNLOCK
