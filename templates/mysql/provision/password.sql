ALTER USER {{ account }} IDENTIFIED BY {{ password }}
