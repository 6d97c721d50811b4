SELECT event_definition, definer, event_comment,
       status = 'ENABLED' AND interval_value = '1' AND interval_field = 'SECOND' AND ends IS NULL AND starts <= NOW() + INTERVAL 1 DAY
FROM information_schema.events WHERE event_schema = {{ database }} AND event_name = 'limits'
