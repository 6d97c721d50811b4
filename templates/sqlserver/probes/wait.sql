DECLARE @delay datetime = DATEADD(millisecond, {{ millis }}, 0); WAITFOR DELAY @delay
