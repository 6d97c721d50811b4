SET GLOBAL event_scheduler = ON
