/* rows: late */
SELECT CAST(session_id AS int) AS [id], reason AS [reason] FROM ({% include "provision/over_limit.sql" %}) AS late
