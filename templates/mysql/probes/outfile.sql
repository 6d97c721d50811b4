/* prepared only */ SELECT 1 INTO OUTFILE 'grantproof_probe'
