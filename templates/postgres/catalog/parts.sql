{# What these objects are part of: an extension, or else another object, as a constructor is of its range type. #}
SELECT d.objid AS oid, (SELECT extname FROM pg_extension WHERE d.deptype = 'e' AND oid = d.refobjid) AS extension
FROM unnest({{ objects }}::oid[]) AS wanted,
     LATERAL (SELECT * FROM pg_depend WHERE classid = {{ catalog }}::regclass AND objid = wanted AND deptype IN ('e', 'i') OFFSET 0) d
