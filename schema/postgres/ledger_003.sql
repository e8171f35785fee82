-- readable from 1
-- What nightly jobs remember from one run to the next.

-- Whoever could use the ledger still can.
DO $grants$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT a.privilege_type, added, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a,
             unnest(ARRAY[
             ]::regclass[]) added
        WHERE c.oid = $name$meta.tranche_step$name$::regclass AND a.grantee::regrole::text <> quote_ident(current_user)
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, granted.added, granted.grantee);
    END LOOP;
END $grants$;
