
-- Grants the view owner each column that these views read, as the server recorded it.
DECLARE need record;
BEGIN
    FOR need IN
        WITH chosen AS (SELECT unnest(ARRAY[{{ views }}]::regclass[])::oid AS oid)
{% include "catalog/needs_of.sql" %}

    LOOP
        IF (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = need.relation) <> {{ owner }} THEN
            EXECUTE format('GRANT SELECT (%s) ON %s TO %I',
                           (SELECT string_agg(quote_ident(name), ', ') FROM unnest(need.columns) AS name),
                           need.relation::regclass, {{ owner }});
        END IF;
    END LOOP;
END
