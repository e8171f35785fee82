-- readable from 1
-- What a writer has sent to a server that is not the target database.

-- The parts that it has yet to send are in tranche_part. The row outlasts a start over.
CREATE TABLE meta.tranche_outbox (
    step_id text PRIMARY KEY,
    state   text NOT NULL
);

-- Whoever may use the ledger may use the new table.
DO $grants$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a
        WHERE c.oid = $name$meta.tranche_step$name$::regclass AND a.grantee::regrole::text <> quote_ident(current_user)
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, $name$meta.tranche_outbox$name$::regclass, granted.grantee);
    END LOOP;
END $grants$;
