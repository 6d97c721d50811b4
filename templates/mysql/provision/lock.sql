SELECT GET_LOCK('grantproof apply', 10)
