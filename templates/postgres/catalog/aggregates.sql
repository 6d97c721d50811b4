SELECT aggfnoid::oid AS oid,
       ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggdeserialfn, aggmtransfn, aggminvtransfn, aggmfinalfn]::oid[] AS steps
FROM pg_aggregate WHERE aggfnoid::oid >= 16384
