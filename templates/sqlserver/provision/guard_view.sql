IF OBJECT_ID({{ view }}) IS NOT NULL AND NOT EXISTS (SELECT 1 FROM sys.extended_properties WHERE class = 1 AND major_id = OBJECT_ID({{ view }}) AND name = N'grantproof')
    THROW 50000, N'an object with the name of one of the views exists, and grantproof did not create it', 1
