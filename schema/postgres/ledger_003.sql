-- readable from 1
-- What nightly jobs remember from one run to the next.

-- How many rows the table had before a sync that is not staged, for --max-delete.
ALTER TABLE meta.tranche_writer ADD COLUMN rows_before bigint;

-- What a load of new files needs to know of those that are in. Two more states have
-- no rows of their own: resent, and accepted (a table's rows that came from no file).
ALTER TABLE meta.tranche_file ADD COLUMN stamp text NOT NULL DEFAULT '';        -- size and times, which spare hashing it
ALTER TABLE meta.tranche_file ADD COLUMN head bigint NOT NULL DEFAULT 0;        -- the hash of its first record
ALTER TABLE meta.tranche_file ADD COLUMN records text;                          -- JSON: their count and digest
ALTER TABLE meta.tranche_file ADD COLUMN vacated boolean NOT NULL DEFAULT false;  -- it has left its path
ALTER TABLE meta.tranche_file ADD COLUMN archived_as text NOT NULL DEFAULT '';
ALTER TABLE meta.tranche_file ADD COLUMN archived_size bigint NOT NULL DEFAULT 0;
ALTER TABLE meta.tranche_file ADD COLUMN kept text NOT NULL DEFAULT '';         -- once or always: it counts though its rows are gone
ALTER TABLE meta.tranche_file ADD COLUMN table_id text NOT NULL DEFAULT '';
CREATE INDEX tranche_file_head ON meta.tranche_file (head);

-- The steps whose --before has committed.
CREATE TABLE meta.tranche_before (
    step_id text PRIMARY KEY,
    digest  text NOT NULL
);

-- Its step has started over, and the rows that it had written are still in the table.
ALTER TABLE meta.tranche_writer ADD COLUMN left_rows boolean NOT NULL DEFAULT false;

-- What a percentage in --expect-rows is of.
CREATE TABLE meta.tranche_last_run (
    table_name text PRIMARY KEY,
    written    bigint NOT NULL
);

-- How far each copy or export with --since-column has got.
CREATE TABLE meta.tranche_cursor (
    target      text NOT NULL,
    source_key  text NOT NULL,
    column_name text NOT NULL,
    value       text NOT NULL,
    generation  text NOT NULL,
    pending     text NOT NULL,
    PRIMARY KEY (target, source_key)
);

-- The next three stand in for the helper tables of a step that may not create its own.
-- Their rows last until it completes or is abandoned.

-- The keys of each batch of an upsert, so that the last record of a key wins.
CREATE TABLE meta.tranche_shared_keys (
    step_id   text COLLATE "C" NOT NULL,
    member    text COLLATE "C" NOT NULL,
    last      bigint NOT NULL,    -- the highest of the positions
    positions bigint[] NOT NULL,
    keys      text[] NOT NULL     -- a row for each position, and a column for each part of the key
);
ALTER TABLE meta.tranche_shared_keys ALTER positions SET STORAGE EXTERNAL, ALTER keys SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;
CREATE INDEX tranche_shared_keys_last ON meta.tranche_shared_keys (step_id, member, last);

-- Rows that wait to be published.
CREATE TABLE meta.tranche_shared_row (
    step_id  text COLLATE "C" NOT NULL,
    member   text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    item     integer NOT NULL,
    body     text NOT NULL  -- a record's text, with the columns in the order of their names' bytes
);
ALTER TABLE meta.tranche_shared_row REPLICA IDENTITY FULL;
CREATE INDEX tranche_shared_row_position ON meta.tranche_shared_row (step_id, member, position);

-- The staged rows that have each hash of a unique key.
CREATE TABLE meta.tranche_shared_hash (
    step_id   text COLLATE "C" NOT NULL,
    member    text COLLATE "C" NOT NULL,
    hash      bigint NOT NULL,
    positions bigint[] NOT NULL,
    PRIMARY KEY (step_id, member, hash)
);

-- Whoever could use the ledger still can.
DO $grants$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT a.privilege_type, added, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a,
             unnest(ARRAY[
                 $name$meta.tranche_shared_keys$name$, $name$meta.tranche_shared_row$name$, $name$meta.tranche_shared_hash$name$,
                 $name$meta.tranche_before$name$, $name$meta.tranche_last_run$name$,
                 $name$meta.tranche_cursor$name$
             ]::regclass[]) added
        WHERE c.oid = $name$meta.tranche_step$name$::regclass AND a.grantee::regrole::text <> quote_ident(current_user)
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, granted.added, granted.grantee);
    END LOOP;
END $grants$;
