SELECT 1 -- ; DROP TABLE t
SELECT 'DELETE FROM depots; --' AS "update"
/* insert */ SELECT id FROM depots;
select * from reporting.depots
SELECT "id" FROM "reporting"."depots" AS "into"
SELECT ID FROM REPORTING.DEPOTS
(SELECT id FROM depots) UNION ALL (SELECT id FROM customers) ORDER BY 1 LIMIT 3
SELECT id FROM depots INTERSECT SELECT depot_id FROM consignments EXCEPT SELECT 1
VALUES (1, 'a'), (2, 'b')
SELECT * FROM (VALUES (1), (2)) v(n)
SELECT DISTINCT status FROM consignments
SELECT DISTINCT ON (depot_id) depot_id, id FROM consignments ORDER BY depot_id, booked_on DESC
SELECT count(*) FILTER (WHERE status = 'delayed') FROM consignments
SELECT count(DISTINCT customer_id) FROM consignments
SELECT status, sum(weight_kg) FROM consignments GROUP BY 1 HAVING sum(weight_kg) > 10
SELECT status, depot_id, count(*) FROM consignments GROUP BY ROLLUP (status, depot_id)
SELECT status, depot_id, grouping(status) FROM consignments GROUP BY CUBE (status, depot_id)
SELECT status, depot_id FROM consignments GROUP BY GROUPING SETS ((status), (depot_id), ())
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY weight_kg) FROM consignments
SELECT mode() WITHIN GROUP (ORDER BY status) FROM consignments
SELECT percentile_disc(ARRAY[0.25, 0.75]) WITHIN GROUP (ORDER BY weight_kg) FROM consignments
SELECT string_agg(city, ', ' ORDER BY city) FROM depots
SELECT array_agg(DISTINCT status ORDER BY status) FROM consignments
SELECT bool_and(weight_kg > 0), stddev_samp(weight_kg), corr(weight_kg, id) FROM consignments
SELECT row_number() OVER (PARTITION BY depot_id ORDER BY booked_on) FROM consignments
SELECT rank() OVER w, dense_rank() OVER w FROM consignments WINDOW w AS (ORDER BY weight_kg)
SELECT avg(weight_kg) OVER (ORDER BY id ROWS BETWEEN 6 PRECEDING AND CURRENT ROW) FROM consignments
SELECT sum(weight_kg) OVER (ORDER BY booked_on RANGE BETWEEN INTERVAL '7 days' PRECEDING AND CURRENT ROW) FROM consignments
SELECT count(*) OVER (ORDER BY depot_id GROUPS 1 PRECEDING) FROM consignments
SELECT lag(booked_on, 1) OVER (ORDER BY id), lead(depot_id, 2, 0) OVER (ORDER BY id) FROM consignments
SELECT ntile(4) OVER (ORDER BY weight_kg DESC NULLS LAST) FROM consignments
SELECT 100.0 * count(*) / sum(count(*)) OVER () FROM consignments GROUP BY status
SELECT last_value(id) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM depots
WITH late AS (SELECT * FROM consignments WHERE status = 'delayed') SELECT count(*) FROM late
WITH a AS (SELECT id FROM depots), b AS (SELECT * FROM a) SELECT * FROM b JOIN a USING (id)
WITH a(n) AS MATERIALIZED (SELECT 1) SELECT (SELECT n FROM a)
WITH a AS NOT MATERIALIZED (SELECT 1) SELECT * FROM (WITH b AS (SELECT * FROM a) SELECT * FROM b) c
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT * FROM n
WITH depots AS (SELECT * FROM depots WHERE id > 1) SELECT * FROM depots
WITH salaries AS (SELECT 1) SELECT * FROM salaries
SELECT * FROM consignments c JOIN depots d ON d.id = c.depot_id LEFT JOIN customers u ON u.id = c.customer_id
SELECT count(*) FROM depots FULL OUTER JOIN customers USING (id)
SELECT count(*) FROM depots NATURAL JOIN customers
SELECT count(*) FROM depots a CROSS JOIN depots b, customers
SELECT count(*) FROM (depots d RIGHT JOIN consignments c ON c.depot_id = d.id)
SELECT * FROM depots d, LATERAL (SELECT id FROM consignments WHERE depot_id = d.id LIMIT 1) c
SELECT * FROM depots d LEFT JOIN LATERAL generate_series(1, d.id) g ON true
SELECT id FROM depots d WHERE EXISTS (SELECT FROM consignments WHERE depot_id = d.id)
SELECT id FROM depots WHERE id NOT IN (SELECT depot_id FROM consignments)
SELECT id FROM depots WHERE id = ANY (ARRAY[1, 2]) OR id > ALL (SELECT 3)
SELECT id FROM depots WHERE id = ANY ('{1,2}'::int[])
SELECT id FROM depots WHERE (id, code) IN ((1, 'a'), (2, 'b'))
SELECT ARRAY(SELECT id FROM depots)
SELECT (array_agg(id))[1], (array_agg(id))[1:2] FROM depots
SELECT * FROM unnest(ARRAY['a', 'b']) WITH ORDINALITY AS t(x, n)
SELECT unnest(string_to_array(city, ' ')) FROM depots
SELECT d::date FROM generate_series('2026-01-01'::date, '2026-01-09', '1 day') d
SELECT date_trunc('month', booked_on), count(*) FROM consignments GROUP BY 1 ORDER BY 1
SELECT extract(dow FROM booked_on), extract(epoch FROM now()), date_part('year', booked_on) FROM consignments
SELECT extract(isoyear FROM booked_on), to_char(booked_on, 'YYYY-"W"IW') FROM consignments
SELECT count(*) FROM consignments WHERE booked_on >= current_date - INTERVAL '30 days'
SELECT count(*) FROM consignments WHERE booked_on BETWEEN DATE '2026-01-01' AND '2026-12-31'
SELECT now() AT TIME ZONE 'Europe/Lisbon', current_timestamp, localtimestamp
SELECT age(delivered_on, booked_on), delivered_on - booked_on FROM consignments
SELECT make_interval(days => 3), INTERVAL '1' DAY
SELECT (booked_on, booked_on + 3) OVERLAPS (DATE '2026-01-01', DATE '2026-02-01') FROM consignments
SELECT daterange(booked_on, NULL) @> current_date FROM consignments
SELECT CASE WHEN weight_kg > 100 THEN 'heavy' ELSE 'light' END FROM consignments
SELECT CASE status WHEN 'delayed' THEN 1 END FROM consignments
SELECT coalesce(delivered_on, booked_on), nullif(status, ''), greatest(1, 2), least(1, 2) FROM consignments
SELECT round(avg(weight_kg)::numeric(10, 2), 1), CAST(max(id) AS double precision) FROM consignments
SELECT id::text || '-' || code, code::character varying(3) FROM depots
SELECT 2 ^ 3, 7 % 2, |/ 9.0, @ -1, 5 & 3, 1 << 2, 1e3
SELECT width_bucket(weight_kg, 0, 1000, 10), ceil(weight_kg), floor(weight_kg) FROM consignments
SELECT id FROM depots WHERE city ILIKE '%a%' AND code NOT LIKE 'x!_%' ESCAPE '!'
SELECT id FROM depots WHERE city ~* '^[a-m]' OR city !~ 'z' OR city SIMILAR TO '%(a|b)%'
SELECT id FROM depots WHERE city ILIKE ANY (ARRAY['a%', 'b%'])
SELECT substring(city FROM 1 FOR 2), substring(city, 2), position('a' IN city) FROM depots
SELECT trim(BOTH ' ' FROM city), overlay(city PLACING 'x' FROM 1), left(city, 1), right(city, 1) FROM depots
SELECT regexp_replace(city, '\s+', '_', 'g'), split_part(city, ' ', 1), format('%s!', city) FROM depots
SELECT E'it\'s\n', $$a; 'b'$$, $x$ DROP $x$, U&'\0041', 'é'
SELECT city FROM depots ORDER BY city COLLATE "C"
SELECT id FROM consignments WHERE delivered_on IS NOT DISTINCT FROM booked_on OR (id > 1) IS NOT TRUE
SELECT id FROM consignments WHERE delivered_on NOTNULL
SELECT id FROM depots ORDER BY id OFFSET 1 ROWS FETCH FIRST 2 ROWS ONLY
SELECT id FROM depots ORDER BY id FETCH FIRST 1 ROW WITH TIES
SELECT id FROM depots LIMIT ALL OFFSET 2
SELECT id FROM depots ORDER BY random() LIMIT 1
SELECT json_build_object('id', id, 'city', city) FROM depots
SELECT jsonb_agg(d ORDER BY id) -> 0 ->> 'city' FROM depots d
SELECT to_jsonb(d) #>> '{city}', to_jsonb(d) ? 'id', to_jsonb(d) @> '{}' FROM depots d
SELECT key, value FROM depots d, jsonb_each_text(to_jsonb(d))
SELECT * FROM json_to_recordset('[{"a":1}]') AS t(a int)
SELECT jsonb_path_query('{"a":[1,2]}', '$.a[*] ? (@ > 1)')
SELECT row_to_json(d.*), ROW(1, 2), (d).id FROM depots d
SELECT to_tsvector('english', city) @@ plainto_tsquery('lisbon') FROM depots
SELECT pg_catalog.lower(city), pg_typeof(id) FROM depots
SELECT ops.transit_days(booked_on, delivered_on) FROM consignments
SELECT reporting.depots.id, d2.* FROM reporting.depots, depots AS d2 (a, b)
SELECT id AS "order", code AS name, city place FROM depots
SELECT count(*) FROM ONLY depots
SELECT depot_id, count(*) FROM consignments GROUP BY depot_id ORDER BY count(*) DESC, 1 LIMIT 5
SELECT (SELECT max(weight_kg) FROM consignments WHERE depot_id = d.id) FROM depots d
SELECT id FROM consignments WHERE weight_kg BETWEEN SYMMETRIC 10 AND 1
