SELECT COUNT(*) < 0 FROM information_schema.innodb_trx
