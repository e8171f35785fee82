-- readable from 1
-- What nightly jobs remember from one run to the next.

-- How many rows the table had before a sync that is not staged, for --max-delete.
ALTER TABLE meta.tranche_writer ADD COLUMN rows_before BIGINT;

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
