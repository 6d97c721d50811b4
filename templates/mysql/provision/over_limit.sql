{# The account's connections that are past a limit, each with the limit's name. A client can set its own
   clock, which makes its time negative. #}
SELECT id, reason FROM (
    SELECT p.id, CASE
        WHEN p.command <> 'Sleep' AND (p.time > {{ statement }} OR p.time < -1) THEN 'statement'
        WHEN p.state LIKE 'Waiting for%lock' AND p.time > {{ lock }} THEN 'lock'
        WHEN p.command = 'Sleep' AND (p.time > {{ idle }} OR p.time < -1)
             AND EXISTS (SELECT 1 FROM information_schema.innodb_trx t WHERE t.trx_mysql_thread_id = p.id) THEN 'idle_transaction' END AS reason
    FROM information_schema.processlist p WHERE CAST(p.user AS BINARY) = CAST({{ user }} AS BINARY) AND p.command <> 'Killed'
) AS judged WHERE reason IS NOT NULL
