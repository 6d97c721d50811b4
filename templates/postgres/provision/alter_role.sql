ALTER ROLE {{ role }} {{ option }}
