SELECT 1 FROM information_schema.events WHERE event_schema = {{ database }}
