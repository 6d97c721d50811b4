DECLARE found record;
BEGIN
    FOR found IN
        SELECT DISTINCT target, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS who FROM pg_namespace n, LATERAL (
            SELECT 'SCHEMA ' || quote_ident(nspname), nspowner, nspacl
            UNION ALL SELECT 'TABLE ' || c.oid::regclass, relowner, acl FROM pg_class c, LATERAL (SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = c.oid) a (acl) WHERE relnamespace = n.oid
            UNION ALL SELECT 'ROUTINE ' || oid::regprocedure, proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc WHERE pronamespace = n.oid
        ) held (target, owner, acl), aclexplode(acl)
        WHERE nspname = {{ home_name }} AND grantee <> owner
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s CASCADE', found.target, found.who);
    END LOOP;
END
