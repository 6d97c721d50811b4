SET LOCAL ROLE {{ role }}
