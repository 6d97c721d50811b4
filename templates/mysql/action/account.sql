IF(user = 'PUBLIC' AND host = '', 'PUBLIC', CONCAT('`', REPLACE(CAST(user AS BINARY), '`', '``'), '`', IF(host = '', '', CONCAT('@`', CAST(host AS BINARY), '`'))))
