-- readable from 1
-- What the ledger knows of the tables that are written to: who wrote each last
-- or is writing it, and which files went into it.

-- One row for each table writer of a step. It outlives the step until a later
-- writer of the same table and mode has finished.
CREATE TABLE meta.tranche_writer (
    step_id        text NOT NULL,
    member         text NOT NULL,     -- '', or a suffix for each of several writers in one step
    instance_token text NOT NULL,
    execution      bigint NOT NULL,   -- the last that took the table
    table_name     text NOT NULL,
    mode           text NOT NULL,     -- append, truncate or upsert
    serial         bigint NOT NULL,   -- higher for a writer that began later
    wrote          boolean NOT NULL,  -- false while its rows are only staged
    finished       boolean NOT NULL,
    emptied        boolean NOT NULL DEFAULT false,  -- a later writer found its rows gone
    lease_until    bigint NOT NULL,   -- Unix milliseconds
    PRIMARY KEY (step_id, member)
);
CREATE INDEX tranche_writer_table ON meta.tranche_writer (table_name);

-- The writers whose rows have been seen in a table with triggers, which might as
-- well have sent them all elsewhere.
CREATE TABLE meta.tranche_rows_seen (
    step_id text PRIMARY KEY
);

-- The highest serial of any writer when each instance was first launched.
CREATE TABLE meta.tranche_instance (
    instance_token text PRIMARY KEY,
    serial         bigint NOT NULL
);

-- The files of each load.
CREATE TABLE meta.tranche_file (
    step_id       text NOT NULL,
    path_hash     bigint NOT NULL,
    digest        text NOT NULL,    -- of the decompressed content; '' for a pipe until its end
    path          text NOT NULL,
    table_name    text NOT NULL,
    execution     bigint NOT NULL,
    state         text NOT NULL,    -- pending, staged, in, or gone if the table was found empty
    first_records text NOT NULL,    -- JSON: their hashes
    ending        text NOT NULL,    -- of its load: '', finished or abandoned
    position      bigint,           -- where this epoch's chunks of a pending file start,
    end_position  bigint,           -- and end
    PRIMARY KEY (step_id, path_hash, digest)
);
CREATE INDEX tranche_file_digest ON meta.tranche_file (digest);
CREATE INDEX tranche_file_table ON meta.tranche_file (table_name, state);
CREATE INDEX tranche_file_unfinished ON meta.tranche_file (table_name) WHERE ending <> 'finished';
CREATE INDEX tranche_file_path ON meta.tranche_file (path_hash);

-- A crash empties this together with every other unlogged table.
CREATE UNLOGGED TABLE meta.tranche_crash_marker (
    step_id text PRIMARY KEY
);

-- The chunks of a step whose writer can reject a record as late as its finish.
CREATE TABLE meta.tranche_retained_chunk (
    step_id    text NOT NULL,
    epoch      bigint NOT NULL,
    seq        bigint NOT NULL,
    position   bigint NOT NULL,  -- where its first record now is
    records    bigint NOT NULL,  -- after a restart, only those that were committed
    section_id bigint NOT NULL,
    body       bytea NOT NULL,
    PRIMARY KEY (step_id, epoch, seq)
);
CREATE INDEX tranche_retained_chunk_position ON meta.tranche_retained_chunk (step_id, position);

-- The steps of version 1, which ran in the order of their executions.
INSERT INTO meta.tranche_writer (step_id, member, instance_token, execution, table_name, mode, serial, wrote, finished, lease_until)
SELECT s.step_id, substr(v.key, length('.table') + 1), s.instance_token, s.epoch, v.value ->> 'table',
       CASE v.value ->> 'mode' WHEN '1' THEN 'truncate' WHEN '2' THEN 'upsert' ELSE 'append' END,
       s.epoch, s.state = 'done' OR v.value ->> 'atomic' IS NULL, s.state = 'done', 0
FROM meta.tranche_step s, json_each(replace(s.context, '\u0000', '\ufffd')::json -> 'own') v
WHERE s.prepared AND (v.key = '.table' OR substr(v.key, 1, 7) = '.table_')
  AND v.value ->> 'stage' IS NOT NULL AND v.value ->> 'table' IS NOT NULL;

INSERT INTO meta.tranche_instance (instance_token, serial)
SELECT instance_token, max(epoch) FROM meta.tranche_step WHERE state <> 'done' GROUP BY instance_token;

-- Whoever could use the ledger still can.
DO $grants$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT a.privilege_type, added, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a,
             unnest(ARRAY[$name$meta.tranche_writer$name$, $name$meta.tranche_instance$name$,
                          $name$meta.tranche_file$name$, $name$meta.tranche_crash_marker$name$,
                          $name$meta.tranche_retained_chunk$name$, $name$meta.tranche_rows_seen$name$]::regclass[]) added
        WHERE c.oid = $name$meta.tranche_step$name$::regclass AND a.grantee::regrole::text <> quote_ident(current_user)
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, granted.added, granted.grantee);
    END LOOP;
END $grants$;
