SET ROLE {{ role }}
