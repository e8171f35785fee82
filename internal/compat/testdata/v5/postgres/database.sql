-- Generated, with made-up data. Never edit it.
CREATE TABLE IF NOT EXISTS tranche_schema (
    part          text NOT NULL,
    version       integer NOT NULL,
    readable_from integer NOT NULL, -- the oldest version whose programs may still use the tables
    PRIMARY KEY (part, version)
);

-- Spring Batch's six tables. A database that has them already keeps its own.

CREATE SEQUENCE batch_job_seq;
CREATE SEQUENCE batch_job_execution_seq;
CREATE SEQUENCE batch_step_execution_seq;

CREATE TABLE batch_job_instance (
    job_instance_id bigint PRIMARY KEY,
    version         bigint,
    job_name        varchar(100) NOT NULL,
    job_key         varchar(32) NOT NULL,
    CONSTRAINT job_inst_un UNIQUE (job_name, job_key)
);

CREATE TABLE batch_job_execution (
    job_execution_id bigint PRIMARY KEY,
    version          bigint,
    job_instance_id  bigint NOT NULL REFERENCES batch_job_instance,
    create_time      timestamp NOT NULL,
    start_time       timestamp,
    end_time         timestamp,
    status           varchar(10),
    exit_code        varchar(2500),
    exit_message     varchar(2500),
    last_updated     timestamp
);
CREATE INDEX batch_job_execution_instance ON batch_job_execution (job_instance_id);

CREATE TABLE batch_job_execution_params (
    job_execution_id bigint NOT NULL REFERENCES batch_job_execution,
    parameter_name   varchar(100) NOT NULL,
    parameter_type   varchar(100) NOT NULL,
    parameter_value  varchar(2500),
    identifying      char(1) NOT NULL
);
CREATE INDEX batch_job_execution_params_execution ON batch_job_execution_params (job_execution_id);

CREATE TABLE batch_step_execution (
    step_execution_id  bigint PRIMARY KEY,
    version            bigint NOT NULL,
    step_name          varchar(100) NOT NULL,
    job_execution_id   bigint NOT NULL REFERENCES batch_job_execution,
    create_time        timestamp NOT NULL,
    start_time         timestamp,
    end_time           timestamp,
    status             varchar(10),
    commit_count       bigint,
    read_count         bigint,
    filter_count       bigint,
    write_count        bigint,
    read_skip_count    bigint,
    write_skip_count   bigint,
    process_skip_count bigint,
    rollback_count     bigint,
    exit_code          varchar(2500),
    exit_message       varchar(2500),
    last_updated       timestamp
);
CREATE INDEX batch_step_execution_execution ON batch_step_execution (job_execution_id);

CREATE TABLE batch_job_execution_context (
    job_execution_id   bigint PRIMARY KEY REFERENCES batch_job_execution,
    short_context      varchar(2500) NOT NULL,
    serialized_context text
);

CREATE TABLE batch_step_execution_context (
    step_execution_id  bigint PRIMARY KEY REFERENCES batch_step_execution,
    short_context      varchar(2500) NOT NULL,
    serialized_context text
);

INSERT INTO tranche_schema (part, version, readable_from) VALUES ('spring', 1, 1);

-- What Spring Batch's tables have no place for. There are no foreign keys, so
-- that operators can purge those tables as they always have.

CREATE TABLE tranche_execution (
    job_execution_id bigint PRIMARY KEY,
    job_instance_id  bigint NOT NULL,
    job_name         text NOT NULL,
    instance_token   text NOT NULL,    -- random; names the instance in the ledger
    family_key       text NOT NULL,    -- the job key without run.id
    run_number       bigint NOT NULL,  -- run.id, or 0
    content_key      text NOT NULL,    -- the input's fingerprint, or ''
    target           text NOT NULL,    -- where the ledger is, or '' for here
    launch           text NOT NULL,    -- JSON: what a restart needs
    manager          text NOT NULL,    -- host and process
    lease_until      bigint,           -- Unix milliseconds; NULL once given up or taken
    stop_request     text NOT NULL DEFAULT '',
    ending           text NOT NULL DEFAULT '',  -- 'refused', 'died' or ''
    unfinished       boolean NOT NULL, -- the last execution of an instance that is not over
    progress         text NOT NULL DEFAULT '{}'
);
CREATE INDEX tranche_execution_instance ON tranche_execution (job_instance_id, job_execution_id);
CREATE INDEX tranche_execution_family ON tranche_execution (job_name, family_key, job_execution_id);
CREATE INDEX tranche_execution_content ON tranche_execution (content_key, job_execution_id) WHERE content_key <> '';
CREATE INDEX tranche_execution_unfinished ON tranche_execution (job_execution_id) WHERE unfinished;

CREATE TABLE tranche_checkpoint (
    step_execution_id bigint NOT NULL,
    checkpoint_id     bigint NOT NULL,
    kind              text NOT NULL,
    status            text NOT NULL,
    watermark         bigint NOT NULL,
    duration_ms       bigint NOT NULL,
    end_time          timestamp NOT NULL,
    PRIMARY KEY (step_execution_id, checkpoint_id)
);

-- The views are for people: Tranche never reads them, so they may be dropped.
-- Reading a column through to_jsonb leaves its owner free to widen it, which
-- PostgreSQL refuses for a column that a view names.

-- One row for each step of each execution.
CREATE VIEW tranche_progress AS
SELECT t.job_execution_id, t.job_instance_id, t.job_name, to_jsonb(s) ->> 'step_name' AS step_name, s.status,
       e.status IN ('STARTING', 'STARTED', 'STOPPING')
           AND coalesce(t.lease_until, 0) <= extract(epoch FROM clock_timestamp()) * 1000 AS manager_lost,
       (p.value ->> 'committed')::bigint AS done,
       nullif((p.value ->> 'total')::bigint, 0) AS total,
       round(100.0 * (p.value ->> 'committed')::bigint / nullif((p.value ->> 'total')::bigint, 0), 1) AS percent,
       (p.value ->> 'watermark')::bigint AS watermark,
       (p.value ->> 'in_flight')::bigint AS in_flight,
       p.value ->> 'waiting' AS waiting,
       s.write_count AS written, s.filter_count AS filtered,
       s.read_skip_count + s.process_skip_count + s.write_skip_count AS rejected,
       s.start_time, s.end_time
FROM tranche_execution t
JOIN batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
JOIN batch_step_execution s ON s.job_execution_id = t.job_execution_id
LEFT JOIN jsonb_array_elements(replace(t.progress, '\u0000', '\ufffd')::jsonb -> 'steps') p
       ON p.value ->> 'name' = to_jsonb(s) ->> 'step_name';

-- One row for each execution that has failed or lost its manager.
CREATE VIEW tranche_failures AS
SELECT t.job_execution_id, t.job_instance_id, t.job_name,
       (SELECT to_jsonb(s) ->> 'step_name' FROM batch_step_execution s
        WHERE s.job_execution_id = t.job_execution_id AND s.status <> 'COMPLETED'
        ORDER BY s.step_execution_id LIMIT 1) AS step_name,
       CASE WHEN e.status <> 'FAILED' THEN 'died' WHEN t.ending = '' THEN 'failed' ELSE t.ending END AS kind,
       t.unfinished AS unresolved,
       to_jsonb(e) ->> 'exit_message' AS message,
       e.start_time, e.end_time
FROM tranche_execution t
JOIN batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
WHERE e.status = 'FAILED'
   OR e.status IN ('STARTING', 'STARTED', 'STOPPING')
      AND coalesce(t.lease_until, 0) <= extract(epoch FROM clock_timestamp()) * 1000;

INSERT INTO tranche_schema (part, version, readable_from) VALUES ('repository', 1, 1);

-- readable from 1
-- The launch log, and jobs that have a name of their own.

-- One row for each command that launched a job, whether it ran no execution or many.
CREATE TABLE tranche_launch (
    launch_id        text PRIMARY KEY,
    job_name         text NOT NULL,
    outcome          text NOT NULL,    -- completed, skipped, failed, refused, stopped, repeated or killed; '' until it ends
    message          text NOT NULL,    -- the error, or why it was skipped
    job_instance_id  bigint NOT NULL,  -- as in its result, so possibly 0
    job_execution_id bigint NOT NULL,
    manager          text NOT NULL,    -- host and process
    create_time      timestamp NOT NULL,
    updated_at       bigint NOT NULL,  -- Unix milliseconds: its end, or its last sign of life
    lease_until      bigint NOT NULL,  -- Unix milliseconds
    newest_execution bigint NOT NULL   -- of any job, at updated_at
);
CREATE INDEX tranche_launch_job ON tranche_launch (job_name, updated_at);

-- Whoever could use the repository still can.
DO $grants$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a
        WHERE c.oid = $name$tranche_execution$name$::regclass AND a.grantee::regrole::text <> quote_ident(current_user)
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, $name$tranche_launch$name$::regclass, granted.grantee);
    END LOOP;
END $grants$;

-- The views now take the job's name from the instance. The one in tranche_execution
-- is the kind of job, such as load.

-- One row for each step of each execution.
CREATE OR REPLACE VIEW tranche_progress AS
SELECT t.job_execution_id, t.job_instance_id, to_jsonb(i) ->> 'job_name' AS job_name, to_jsonb(s) ->> 'step_name' AS step_name, s.status,
       e.status IN ('STARTING', 'STARTED', 'STOPPING')
           AND coalesce(t.lease_until, 0) <= extract(epoch FROM clock_timestamp()) * 1000 AS manager_lost,
       (p.value ->> 'committed')::bigint AS done,
       nullif((p.value ->> 'total')::bigint, 0) AS total,
       round(100.0 * (p.value ->> 'committed')::bigint / nullif((p.value ->> 'total')::bigint, 0), 1) AS percent,
       (p.value ->> 'watermark')::bigint AS watermark,
       (p.value ->> 'in_flight')::bigint AS in_flight,
       p.value ->> 'waiting' AS waiting,
       s.write_count AS written, s.filter_count AS filtered,
       s.read_skip_count + s.process_skip_count + s.write_skip_count AS rejected,
       s.start_time, s.end_time
FROM tranche_execution t
JOIN batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
JOIN batch_job_instance i ON i.job_instance_id = t.job_instance_id
JOIN batch_step_execution s ON s.job_execution_id = t.job_execution_id
LEFT JOIN jsonb_array_elements(replace(t.progress, '\u0000', '\ufffd')::jsonb -> 'steps') p
       ON p.value ->> 'name' = to_jsonb(s) ->> 'step_name';

-- One row for each execution that has failed or lost its manager.
CREATE OR REPLACE VIEW tranche_failures AS
SELECT t.job_execution_id, t.job_instance_id, to_jsonb(i) ->> 'job_name' AS job_name,
       (SELECT to_jsonb(s) ->> 'step_name' FROM batch_step_execution s
        WHERE s.job_execution_id = t.job_execution_id AND s.status <> 'COMPLETED'
        ORDER BY s.step_execution_id LIMIT 1) AS step_name,
       CASE WHEN e.status <> 'FAILED' THEN 'died' WHEN t.ending = '' THEN 'failed' ELSE t.ending END AS kind,
       t.unfinished AS unresolved,
       to_jsonb(e) ->> 'exit_message' AS message,
       e.start_time, e.end_time
FROM tranche_execution t
JOIN batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
JOIN batch_job_instance i ON i.job_instance_id = t.job_instance_id
WHERE e.status = 'FAILED'
   OR e.status IN ('STARTING', 'STARTED', 'STOPPING')
      AND coalesce(t.lease_until, 0) <= extract(epoch FROM clock_timestamp()) * 1000;

INSERT INTO tranche_schema (part, version, readable_from) VALUES ('repository', 2, 1);

-- The ledger: the truth about which records are committed. It lives in the
-- database that is written to, so that it commits with the data. There are no
-- foreign keys: they would make chunks wait for checkpoints.

CREATE TABLE tranche_step (
    step_id        text PRIMARY KEY,
    instance_token text NOT NULL,
    step_name      text NOT NULL,
    generation     bigint NOT NULL,             -- rises when a completed step runs again
    epoch          bigint NOT NULL DEFAULT 0,   -- the execution that owns the step
    state          text NOT NULL DEFAULT 'closed',  -- open, closed or done
    prepared       boolean NOT NULL DEFAULT false,
    watermark      bigint NOT NULL DEFAULT 0,
    checkpoint     text NOT NULL DEFAULT '{}',  -- JSON: the digest at the watermark, and carried spans
    orders         text NOT NULL DEFAULT '{}',  -- JSON: job, version, parameters and limits
    context        text NOT NULL DEFAULT '{}',  -- JSON: the execution context
    UNIQUE (instance_token, step_name, generation)
);

-- Committed chunks that no checkpoint has absorbed yet.
CREATE TABLE tranche_chunk (
    step_id       text NOT NULL,
    epoch         bigint NOT NULL,
    seq           bigint NOT NULL,
    position      bigint NOT NULL,
    records       bigint NOT NULL,
    digest        bigint NOT NULL,
    first_key     bytea,
    last_key      bytea,
    written       bigint NOT NULL,
    filtered      bigint NOT NULL,
    read_skips    bigint NOT NULL,
    process_skips bigint NOT NULL,
    write_skips   bigint NOT NULL,
    commits       bigint NOT NULL,
    rollbacks     bigint NOT NULL,
    PRIMARY KEY (step_id, epoch, seq)
);

-- The counts of absorbed chunks.
CREATE TABLE tranche_tally (
    step_id       text NOT NULL,
    epoch         bigint NOT NULL,
    written       bigint NOT NULL,
    filtered      bigint NOT NULL,
    read_skips    bigint NOT NULL,
    process_skips bigint NOT NULL,
    write_skips   bigint NOT NULL,
    commits       bigint NOT NULL,
    rollbacks     bigint NOT NULL,
    PRIMARY KEY (step_id, epoch)
);

-- The parts of the input, such as files, with their headers.
CREATE TABLE tranche_section (
    step_id    text NOT NULL,
    section_id bigint NOT NULL,
    source     text NOT NULL,
    header     bytea,
    format     bytea,
    PRIMARY KEY (step_id, section_id)
);

CREATE TABLE tranche_reject (
    step_id    text NOT NULL,
    epoch      bigint NOT NULL,
    position   bigint NOT NULL,
    section_id bigint NOT NULL,
    line       bigint NOT NULL,
    phase      text NOT NULL,
    reason     text NOT NULL,
    record     bytea,
    PRIMARY KEY (step_id, position, epoch)
);

-- One row for each instance. Its lock makes the skip limit exact.
CREATE TABLE tranche_reject_total (
    instance_token text PRIMARY KEY,
    rejected       bigint NOT NULL
);

-- Chunks that have failed for good, or that workers took up and never put down.
CREATE TABLE tranche_trouble (
    step_id  text NOT NULL,
    epoch    bigint NOT NULL,
    seq      bigint NOT NULL,
    attempts bigint NOT NULL DEFAULT 0,
    failure  text,
    PRIMARY KEY (step_id, epoch, seq)
);

-- Chunks too large for a NATS message.
CREATE TABLE tranche_parcel (
    step_id  text NOT NULL,
    epoch    bigint NOT NULL,
    position bigint NOT NULL,
    body     bytea NOT NULL,
    PRIMARY KEY (step_id, epoch, position)
);

-- When, in Unix microseconds, a rate-limited step may start its next chunk.
CREATE TABLE tranche_pace (
    step_id text PRIMARY KEY,
    next_at bigint NOT NULL
);

-- Output that workers have staged for the manager to append to a file.
CREATE TABLE tranche_part (
    step_id  text NOT NULL,
    position bigint NOT NULL,
    body     bytea NOT NULL,
    PRIMARY KEY (step_id, position)
);

-- The step that last emptied each table. An unfinished step whose rows went
-- with it must not go on as if they were there.
CREATE TABLE tranche_truncation (
    table_name text PRIMARY KEY,
    step_id    text NOT NULL
);

-- For people: Tranche never reads it. It needs nothing of the job repository,
-- which may be in another database.
CREATE VIEW tranche_rejects AS
SELECT r.epoch AS job_execution_id, s.instance_token,
       replace(s.orders, '\u0000', '\ufffd')::jsonb ->> 'job' AS job_name,
       s.step_name, c.source, r.line, r.position, r.phase, r.reason,
       encode(r.record, 'escape') AS record_text, r.record
FROM tranche_reject r
JOIN tranche_step s ON s.step_id = r.step_id
LEFT JOIN tranche_section c ON c.step_id = r.step_id AND c.section_id = r.section_id;

INSERT INTO tranche_schema (part, version, readable_from) VALUES ('ledger', 1, 1);

-- readable from 1
-- What the ledger knows of the tables that are written to: who wrote each last
-- or is writing it, and which files went into it.

-- One row for each table writer of a step. It outlives the step until a later
-- writer of the same table and mode has finished.
CREATE TABLE tranche_writer (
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
CREATE INDEX tranche_writer_table ON tranche_writer (table_name);

-- The writers whose rows have been seen in a table with triggers, which might as
-- well have sent them all elsewhere.
CREATE TABLE tranche_rows_seen (
    step_id text PRIMARY KEY
);

-- The highest serial of any writer when each instance was first launched.
CREATE TABLE tranche_instance (
    instance_token text PRIMARY KEY,
    serial         bigint NOT NULL
);

-- The files of each load.
CREATE TABLE tranche_file (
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
CREATE INDEX tranche_file_digest ON tranche_file (digest);
CREATE INDEX tranche_file_table ON tranche_file (table_name, state);
CREATE INDEX tranche_file_unfinished ON tranche_file (table_name) WHERE ending <> 'finished';
CREATE INDEX tranche_file_path ON tranche_file (path_hash);

-- A crash empties this together with every other unlogged table.
CREATE UNLOGGED TABLE tranche_crash_marker (
    step_id text PRIMARY KEY
);

-- The chunks of a step whose writer can reject a record as late as its finish.
CREATE TABLE tranche_retained_chunk (
    step_id    text NOT NULL,
    epoch      bigint NOT NULL,
    seq        bigint NOT NULL,
    position   bigint NOT NULL,  -- where its first record now is
    records    bigint NOT NULL,  -- after a restart, only those that were committed
    section_id bigint NOT NULL,
    body       bytea NOT NULL,
    PRIMARY KEY (step_id, epoch, seq)
);
CREATE INDEX tranche_retained_chunk_position ON tranche_retained_chunk (step_id, position);

-- The steps of version 1, which ran in the order of their executions.
INSERT INTO tranche_writer (step_id, member, instance_token, execution, table_name, mode, serial, wrote, finished, lease_until)
SELECT s.step_id, substr(v.key, length('.table') + 1), s.instance_token, s.epoch, v.value ->> 'table',
       CASE v.value ->> 'mode' WHEN '1' THEN 'truncate' WHEN '2' THEN 'upsert' ELSE 'append' END,
       s.epoch, s.state = 'done' OR v.value ->> 'atomic' IS NULL, s.state = 'done', 0
FROM tranche_step s, json_each(replace(s.context, '\u0000', '\ufffd')::json -> 'own') v
WHERE s.prepared AND (v.key = '.table' OR substr(v.key, 1, 7) = '.table_')
  AND v.value ->> 'stage' IS NOT NULL AND v.value ->> 'table' IS NOT NULL;

INSERT INTO tranche_instance (instance_token, serial)
SELECT instance_token, max(epoch) FROM tranche_step WHERE state <> 'done' GROUP BY instance_token;

-- Whoever could use the ledger still can.
DO $grants$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT a.privilege_type, added, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a,
             unnest(ARRAY[$name$tranche_writer$name$, $name$tranche_instance$name$,
                          $name$tranche_file$name$, $name$tranche_crash_marker$name$,
                          $name$tranche_retained_chunk$name$, $name$tranche_rows_seen$name$]::regclass[]) added
        WHERE c.oid = $name$tranche_step$name$::regclass AND a.grantee::regrole::text <> quote_ident(current_user)
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, granted.added, granted.grantee);
    END LOOP;
END $grants$;

INSERT INTO tranche_schema (part, version, readable_from) VALUES ('ledger', 2, 1);

-- readable from 1
-- What nightly jobs remember from one run to the next.

-- How many rows the table had before a sync that is not staged, for --max-delete.
ALTER TABLE tranche_writer ADD COLUMN rows_before bigint;

-- What a load of new files needs to know of those that are in. Two more states have
-- no rows of their own: resent, and accepted (a table's rows that came from no file).
ALTER TABLE tranche_file ADD COLUMN stamp text NOT NULL DEFAULT '';        -- size and times, which spare hashing it
ALTER TABLE tranche_file ADD COLUMN head bigint NOT NULL DEFAULT 0;        -- the hash of its first record
ALTER TABLE tranche_file ADD COLUMN records text;                          -- JSON: their count and digest
ALTER TABLE tranche_file ADD COLUMN vacated boolean NOT NULL DEFAULT false;  -- it has left its path
ALTER TABLE tranche_file ADD COLUMN archived_as text NOT NULL DEFAULT '';
ALTER TABLE tranche_file ADD COLUMN archived_size bigint NOT NULL DEFAULT 0;
ALTER TABLE tranche_file ADD COLUMN kept text NOT NULL DEFAULT '';         -- once or always: it counts though its rows are gone
ALTER TABLE tranche_file ADD COLUMN table_id text NOT NULL DEFAULT '';
CREATE INDEX tranche_file_head ON tranche_file (head);

-- The steps whose --before has committed.
CREATE TABLE tranche_before (
    step_id text PRIMARY KEY,
    digest  text NOT NULL
);

-- Its step has started over, and the rows that it had written are still in the table.
ALTER TABLE tranche_writer ADD COLUMN left_rows boolean NOT NULL DEFAULT false;

-- What a percentage in --expect-rows is of.
CREATE TABLE tranche_last_run (
    table_name text PRIMARY KEY,
    written    bigint NOT NULL
);

-- How far each copy or export with --since-column has got.
CREATE TABLE tranche_cursor (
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
CREATE TABLE tranche_shared_keys (
    step_id   text COLLATE "C" NOT NULL,
    member    text COLLATE "C" NOT NULL,
    last      bigint NOT NULL,    -- the highest of the positions
    positions bigint[] NOT NULL,
    keys      text[] NOT NULL     -- a row for each position, and a column for each part of the key
);
ALTER TABLE tranche_shared_keys ALTER positions SET STORAGE EXTERNAL, ALTER keys SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;
CREATE INDEX tranche_shared_keys_last ON tranche_shared_keys (step_id, member, last);

-- Rows that wait to be published.
CREATE TABLE tranche_shared_row (
    step_id  text COLLATE "C" NOT NULL,
    member   text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    item     integer NOT NULL,
    body     text NOT NULL  -- a record's text, with the columns in the order of their names' bytes
);
ALTER TABLE tranche_shared_row REPLICA IDENTITY FULL;
CREATE INDEX tranche_shared_row_position ON tranche_shared_row (step_id, member, position);

-- The staged rows that have each hash of a unique key.
CREATE TABLE tranche_shared_hash (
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
                 $name$tranche_shared_keys$name$, $name$tranche_shared_row$name$, $name$tranche_shared_hash$name$,
                 $name$tranche_before$name$, $name$tranche_last_run$name$,
                 $name$tranche_cursor$name$
             ]::regclass[]) added
        WHERE c.oid = $name$tranche_step$name$::regclass AND a.grantee::regrole::text <> quote_ident(current_user)
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, granted.added, granted.grantee);
    END LOOP;
END $grants$;

INSERT INTO tranche_schema (part, version, readable_from) VALUES ('ledger', 3, 1);

-- readable from 1
-- Partitions, which workers read for themselves.

-- How many of a chunk's positions hold no record.
ALTER TABLE tranche_chunk ADD COLUMN vacant bigint NOT NULL DEFAULT 0;

-- Each later part of a partition looks for the one before it.
CREATE INDEX tranche_chunk_position ON tranche_chunk (step_id, position);

INSERT INTO tranche_schema (part, version, readable_from) VALUES ('ledger', 4, 1);

-- readable from 1
-- What a writer has sent to a server that is not the target database.

-- The parts that it has yet to send are in tranche_part. The row outlasts a start over.
CREATE TABLE tranche_outbox (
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
        WHERE c.oid = $name$tranche_step$name$::regclass AND a.grantee::regrole::text <> quote_ident(current_user)
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, $name$tranche_outbox$name$::regclass, granted.grantee);
    END LOOP;
END $grants$;

INSERT INTO tranche_schema (part, version, readable_from) VALUES ('ledger', 5, 1);

CREATE TABLE appended (id bigint, owner text, amount bigint, day date);
CREATE TABLE upserted (id bigint, owner text NOT NULL, amount bigint, day date);
ALTER TABLE upserted ADD PRIMARY KEY (owner);
CREATE TABLE swapped (id bigint, owner text, amount bigint, day date);
CREATE TABLE numbers (id bigint NOT NULL);
ALTER TABLE numbers ADD PRIMARY KEY (id);
CREATE TABLE tranche_keys_6fbcaa4e3561ca77763ff333380a5957 (last bigint NOT NULL, positions bigint[] NOT NULL, k0 text[] NOT NULL);
CREATE INDEX tranche_keys_6fbcaa4e3561ca77763ff333380a5957_last_idx ON public.tranche_keys_6fbcaa4e3561ca77763ff333380a5957 USING btree (last);
CREATE TABLE tranche_stage_998900ed4d75252b2208fceef3a180db (id bigint, owner text, amount bigint, day date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL);
CREATE TABLE typed (id bigint, owner text, amount bigint, day timestamp with time zone, ratio double precision, note text);
CREATE TABLE keyed (id bigint, owner text, amount bigint, day timestamp with time zone, ratio double precision, note text);
SELECT setval('batch_job_seq', 5);
SELECT setval('batch_job_execution_seq', 10);
SELECT setval('batch_step_execution_seq', 10);

INSERT INTO appended VALUES
('1', 'Zoë, no. 1', '1', '2025-01-01'),
('2', 'Zoë, no. 2', '4', '2025-01-02'),
('3', 'Zoë, no. 3', '9', '2025-01-03'),
('4', 'Zoë, no. 4', '16', '2025-01-04'),
('6', 'Zoë, no. 6', '36', '2025-01-06'),
('7', 'Zoë, no. 7', '49', '2025-01-07'),
('8', 'Zoë, no. 8', '64', '2025-01-08'),
('9', 'Zoë, no. 9', '81', '2025-01-09'),
('10', 'Zoë, no. 10', '100', '2025-01-10'),
('11', 'Zoë, no. 11', '121', '2025-01-11'),
('12', 'Zoë, no. 12', '144', '2025-01-12'),
('13', 'Zoë, no. 13', '169', '2025-01-13'),
('14', 'Zoë, no. 14', '196', '2025-01-14'),
('15', 'Zoë, no. 15', '225', '2025-01-15'),
('16', 'Zoë, no. 16', '256', '2025-01-16'),
('17', 'Zoë, no. 17', '289', '2025-01-17'),
('18', 'Zoë, no. 18', '324', '2025-01-18'),
('19', 'Zoë, no. 19', '361', '2025-01-19'),
('20', 'Zoë, no. 20', '400', '2025-01-20'),
('31', 'Zoë, no. 31', '961', '2025-01-31'),
('32', 'Zoë, no. 32', '1024', '2025-02-01'),
('33', 'Zoë, no. 33', '1089', '2025-02-02'),
('34', 'Zoë, no. 34', '1156', '2025-02-03'),
('35', 'Zoë, no. 35', '1225', '2025-02-04'),
('36', 'Zoë, no. 36', '1296', '2025-02-05'),
('37', 'Zoë, no. 37', '1369', '2025-02-06'),
('38', 'Zoë, no. 38', '1444', '2025-02-07'),
('39', 'Zoë, no. 39', '1521', '2025-02-08'),
('40', 'Zoë, no. 40', '1600', '2025-02-09'),
('41', 'Zoë, no. 41', '1681', '2025-02-10'),
('42', 'Zoë, no. 42', '1764', '2025-02-11'),
('43', 'Zoë, no. 43', '1849', '2025-02-12'),
('44', 'Zoë, no. 44', '1936', '2025-02-13'),
('45', 'Zoë, no. 45', '2025', '2025-02-14'),
('46', 'Zoë, no. 46', '2116', '2025-02-15'),
('47', 'Zoë, no. 0', '2209', '2025-02-16'),
('48', 'Zoë, no. 1', '2304', '2025-02-17'),
('49', 'Zoë, no. 2', '2401', '2025-02-18'),
('50', 'Zoë, no. 3', '2500', '2025-02-19'),
('51', 'Zoë, no. 4', '2601', '2025-02-20'),
('52', 'Zoë, no. 5', '2704', '2025-02-21'),
('53', 'Zoë, no. 6', '2809', '2025-02-22'),
('54', 'Zoë, no. 7', '2916', '2025-02-23'),
('55', 'Zoë, no. 8', '3025', '2025-02-24'),
('56', 'Zoë, no. 9', '3136', '2025-02-25'),
('57', 'Zoë, no. 10', '3249', '2025-02-26'),
('58', 'Zoë, no. 11', '3364', '2025-02-27'),
('59', 'Zoë, no. 12', '3481', '2025-02-28'),
('60', 'Zoë, no. 13', '3600', '2025-03-01'),
('71', 'Zoë, no. 24', '5041', '2025-03-12'),
('72', 'Zoë, no. 25', '5184', '2025-03-13'),
('73', 'Zoë, no. 26', '5329', '2025-03-14'),
('74', 'Zoë, no. 27', '5476', '2025-03-15'),
('76', 'Zoë, no. 29', '5776', '2025-03-17'),
('77', 'Zoë, no. 30', '5929', '2025-03-18'),
('78', 'Zoë, no. 31', '6084', '2025-03-19'),
('79', 'Zoë, no. 32', '6241', '2025-03-20'),
('80', 'Zoë, no. 33', '6400', '2025-03-21');

INSERT INTO upserted VALUES
('14', 'Zoë, no. 14', '196', '2025-01-14'),
('15', 'Zoë, no. 15', '225', '2025-01-15'),
('16', 'Zoë, no. 16', '256', '2025-01-16'),
('17', 'Zoë, no. 17', '289', '2025-01-17'),
('18', 'Zoë, no. 18', '324', '2025-01-18'),
('19', 'Zoë, no. 19', '361', '2025-01-19'),
('20', 'Zoë, no. 20', '400', '2025-01-20'),
('34', 'Zoë, no. 34', '1156', '2025-02-03'),
('35', 'Zoë, no. 35', '1225', '2025-02-04'),
('36', 'Zoë, no. 36', '1296', '2025-02-05'),
('37', 'Zoë, no. 37', '1369', '2025-02-06'),
('38', 'Zoë, no. 38', '1444', '2025-02-07'),
('39', 'Zoë, no. 39', '1521', '2025-02-08'),
('40', 'Zoë, no. 40', '1600', '2025-02-09'),
('47', 'Zoë, no. 0', '2209', '2025-02-16'),
('48', 'Zoë, no. 1', '2304', '2025-02-17'),
('49', 'Zoë, no. 2', '2401', '2025-02-18'),
('50', 'Zoë, no. 3', '2500', '2025-02-19'),
('41', 'Zoë, no. 41', '1681', '2025-02-10'),
('42', 'Zoë, no. 42', '1764', '2025-02-11'),
('43', 'Zoë, no. 43', '1849', '2025-02-12'),
('44', 'Zoë, no. 44', '1936', '2025-02-13'),
('45', 'Zoë, no. 45', '2025', '2025-02-14'),
('46', 'Zoë, no. 46', '2116', '2025-02-15'),
('57', 'Zoë, no. 10', '3249', '2025-02-26'),
('58', 'Zoë, no. 11', '3364', '2025-02-27'),
('59', 'Zoë, no. 12', '3481', '2025-02-28'),
('60', 'Zoë, no. 13', '3600', '2025-03-01'),
('51', 'Zoë, no. 4', '2601', '2025-02-20'),
('52', 'Zoë, no. 5', '2704', '2025-02-21'),
('53', 'Zoë, no. 6', '2809', '2025-02-22'),
('54', 'Zoë, no. 7', '2916', '2025-02-23'),
('55', 'Zoë, no. 8', '3025', '2025-02-24'),
('56', 'Zoë, no. 9', '3136', '2025-02-25'),
('71', 'Zoë, no. 24', '5041', '2025-03-12'),
('72', 'Zoë, no. 25', '5184', '2025-03-13'),
('73', 'Zoë, no. 26', '5329', '2025-03-14'),
('74', 'Zoë, no. 27', '5476', '2025-03-15'),
('76', 'Zoë, no. 29', '5776', '2025-03-17'),
('77', 'Zoë, no. 30', '5929', '2025-03-18'),
('78', 'Zoë, no. 31', '6084', '2025-03-19'),
('79', 'Zoë, no. 32', '6241', '2025-03-20'),
('80', 'Zoë, no. 33', '6400', '2025-03-21');

INSERT INTO swapped VALUES
('0', 'to be replaced', '0', NULL);

INSERT INTO numbers VALUES
('1'),
('2'),
('3'),
('4'),
('5'),
('6'),
('7'),
('8'),
('9'),
('10'),
('11'),
('12'),
('13'),
('14'),
('15'),
('16'),
('17'),
('18'),
('19'),
('20'),
('21'),
('22'),
('23'),
('24'),
('25'),
('26'),
('27'),
('28'),
('29'),
('30'),
('31'),
('32'),
('33'),
('34'),
('35'),
('36'),
('37'),
('38'),
('39'),
('40'),
('41'),
('42'),
('43'),
('44'),
('45'),
('46'),
('47'),
('48'),
('49'),
('50'),
('51'),
('52'),
('53'),
('54'),
('55'),
('56'),
('57'),
('58'),
('59'),
('60'),
('61'),
('62'),
('63'),
('64'),
('65'),
('66'),
('67'),
('68'),
('69'),
('70'),
('71'),
('72'),
('73'),
('74'),
('75'),
('76'),
('77'),
('78'),
('79'),
('80'),
('81'),
('82'),
('83'),
('84'),
('85'),
('86'),
('87'),
('88'),
('89'),
('90'),
('91'),
('92'),
('93'),
('94'),
('95'),
('96'),
('97'),
('98'),
('99'),
('100');

INSERT INTO tranche_step VALUES
('3d0ade78fc0525d8f9ef6365f0c1770f', '4faf86e90ba925dae50bd006f6704e4e', 'load', '0', '2', 'open', 'true', '20', '{"prefix":{"count":20,"digest":"1422131126435325142"},"carried":[{"start":30,"count":30,"digest":"720674954394392279"}]}', '{"job":"load","version":"tranche/1","params":{"file":"/data/input.csv","mode":"append","table":"appended"},"instance":1,"resumed":true,"parts":true,"chunk_records":10,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000}', E'{"own":{".age":{"since":"2026-12-31T10:59:10.122Z"},".input.shape":{"Options":"{\\"Format\\":\\"\\",\\"Delimiter\\":\\"\\",\\"Encoding\\":\\"\\",\\"NoHeader\\":false,\\"NoQuotes\\":false,\\"Columns\\":null,\\"Widths\\":null,\\"SkipLines\\":0,\\"NoTitles\\":false,\\"SkipFooter\\":0,\\"PadRows\\":false,\\"Trim\\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"postgres","name":"appended","table":"\\"public\\".\\"appended\\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"table":201607,"ledger":"201606/201709","marker":"3d0ade78fc0525d8f9ef6365f0c1770f","storage":"201607"},"stage":"\\"tranche_stage_3d0ade78fc0525d8f9ef6365f0c1770f\\"","keys":"\\"tranche_keys_3d0ade78fc0525d8f9ef6365f0c1770f\\"","mark":"tranche_mark_3d0ade78fc0525d8f9ef6365f0c1770f"}}}'),
('998900ed4d75252b2208fceef3a180db', '54470f0a01d76e2da4e6e082db81322f', 'load', '0', '6', 'open', 'true', '20', '{"prefix":{"count":20,"digest":"1422131126435325142"},"carried":[{"start":30,"count":30,"digest":"720674954394392279"}]}', '{"job":"load","version":"tranche/1","params":{"atomic":"true","file":"/data/input.csv","mode":"truncate","table":"swapped"},"instance":3,"resumed":true,"parts":true,"chunk_records":10,"replaces":true,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000}', E'{"own":{".age":{"since":"2026-12-31T10:59:10.334Z","mayStartOver":true},".input.shape":{"Options":"{\\"Format\\":\\"\\",\\"Delimiter\\":\\"\\",\\"Encoding\\":\\"\\",\\"NoHeader\\":false,\\"NoQuotes\\":false,\\"Columns\\":null,\\"Widths\\":null,\\"SkipLines\\":0,\\"NoTitles\\":false,\\"SkipFooter\\":0,\\"PadRows\\":false,\\"Trim\\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"postgres","name":"swapped","table":"\\"public\\".\\"swapped\\"","mode":1,"key":["one that only a newer release can resume"],"atomic":true,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"table":201619,"ledger":"201606/201709","marker":"998900ed4d75252b2208fceef3a180db","storage":"201619"},"stage":"\\"tranche_stage_998900ed4d75252b2208fceef3a180db\\"","keys":"\\"tranche_keys_998900ed4d75252b2208fceef3a180db\\"","mark":"tranche_mark_998900ed4d75252b2208fceef3a180db","stageDDL":["CREATE UNLOGGED TABLE \\"tranche_stage_998900ed4d75252b2208fceef3a180db\\" (\\"id\\" bigint, \\"owner\\" text, \\"amount\\" bigint, \\"day\\" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL)","ALTER TABLE \\"tranche_stage_998900ed4d75252b2208fceef3a180db\\" REPLICA IDENTITY FULL"],"stageBuilt":["CREATE UNLOGGED TABLE \\"tranche_stage_998900ed4d75252b2208fceef3a180db\\" (\\"id\\" bigint, \\"owner\\" text, \\"amount\\" bigint, \\"day\\" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL)","ALTER TABLE \\"tranche_stage_998900ed4d75252b2208fceef3a180db\\" REPLICA IDENTITY FULL"],"unloggedStage":true,"anyOrder":true}}}'),
('6fbcaa4e3561ca77763ff333380a5957', 'f15e6035cb1e885a19936aca64648678', 'load', '0', '4', 'open', 'true', '20', '{"prefix":{"count":20,"digest":"1422131126435325142"},"carried":[{"start":30,"count":30,"digest":"720674954394392279"}]}', '{"job":"load","version":"tranche/1","params":{"file":"/data/input.csv","mode":"upsert","table":"upserted"},"instance":2,"resumed":true,"parts":true,"chunk_records":10,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000}', E'{"own":{".age":{"since":"2026-12-31T10:59:10.203Z"},".input.shape":{"Options":"{\\"Format\\":\\"\\",\\"Delimiter\\":\\"\\",\\"Encoding\\":\\"\\",\\"NoHeader\\":false,\\"NoQuotes\\":false,\\"Columns\\":null,\\"Widths\\":null,\\"SkipLines\\":0,\\"NoTitles\\":false,\\"SkipFooter\\":0,\\"PadRows\\":false,\\"Trim\\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"postgres","name":"upserted","table":"\\"public\\".\\"upserted\\"","mode":2,"key":["owner"],"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"table":201612,"ledger":"201606/201709","marker":"6fbcaa4e3561ca77763ff333380a5957","storage":"201612"},"stage":"\\"tranche_stage_6fbcaa4e3561ca77763ff333380a5957\\"","keys":"\\"tranche_keys_6fbcaa4e3561ca77763ff333380a5957\\"","mark":"tranche_mark_6fbcaa4e3561ca77763ff333380a5957","scratch":"\\"id\\" bigint, \\"owner\\" text NOT NULL, \\"amount\\" bigint, \\"day\\" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL"}}}'),
('e91e4583a82d58f5b9ea4066104f7106', 'bad0bb77673f535e6c1b8076c3cc4d32', 'enter', '0', '10', 'open', 'true', '20', '{"prefix":{"count":20,"digest":"1057345011384235992","first_key":"cwEx","last_key":"cwIyMA=="},"carried":[{"start":30,"count":30,"digest":"1815645417278583433","first_key":"cwIzMQ==","last_key":"cwI2MA=="}]}', '{"job":"keyed","version":"1","instance":5,"resumed":true,"parts":true,"chunk_records":10,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000,"item_fields":["ID"]}', E'{"own":{".fields":["id","owner","amount","day","ratio","note"],".key columns":["id"],".table":{"dialect":"postgres","name":"keyed","table":"\\"public\\".\\"keyed\\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"timestamptz"},{"name":"ratio","kind":"float"},{"name":"note","kind":"text"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"timestamptz","type":"timestamp with time zone"},{"name":"ratio","kind":"float","type":"double precision"},{"name":"note","kind":"text","type":"text"}],"identity":{"table":201970,"ledger":"201606/201709","marker":"e91e4583a82d58f5b9ea4066104f7106","storage":"201970"},"create":"CREATE TABLE \\"keyed\\" (\\n  \\"id\\" bigint,\\n  \\"owner\\" text,\\n  \\"amount\\" bigint,\\n  \\"day\\" timestamptz,\\n  \\"ratio\\" double precision,\\n  \\"note\\" text\\n)","shape":"id bigintfalse false,owner textfalse false,amount bigintfalse false,day timestamp with time zonefalse false,ratio double precisionfalse false,note textfalse false[] false","stage":"\\"tranche_stage_e91e4583a82d58f5b9ea4066104f7106\\"","keys":"\\"tranche_keys_e91e4583a82d58f5b9ea4066104f7106\\"","mark":"tranche_mark_e91e4583a82d58f5b9ea4066104f7106"}}}'),
('00f6cc8412844635c9b58c3242170538', '958a53ea1be6d33c28e90739557cfd8c', 'enter', '0', '8', 'open', 'true', '20', '{"prefix":{"count":20,"digest":"2212743907549250884"},"carried":[{"start":30,"count":30,"digest":"1106891370603907755"}]}', '{"job":"typed","version":"1","instance":4,"resumed":true,"parts":true,"chunk_records":10,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000,"item_fields":["Amount","Day","ID","Note","Owner","Ratio"]}', E'{"own":{".fields":["id","owner","amount","day","ratio","note"],".table":{"dialect":"postgres","name":"typed","table":"\\"public\\".\\"typed\\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"timestamptz"},{"name":"ratio","kind":"float"},{"name":"note","kind":"text"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"timestamptz","type":"timestamp with time zone"},{"name":"ratio","kind":"float","type":"double precision"},{"name":"note","kind":"text","type":"text"}],"identity":{"table":201965,"ledger":"201606/201709","marker":"00f6cc8412844635c9b58c3242170538","storage":"201965"},"create":"CREATE TABLE \\"typed\\" (\\n  \\"id\\" bigint,\\n  \\"owner\\" text,\\n  \\"amount\\" bigint,\\n  \\"day\\" timestamptz,\\n  \\"ratio\\" double precision,\\n  \\"note\\" text\\n)","shape":"id bigintfalse false,owner textfalse false,amount bigintfalse false,day timestamp with time zonefalse false,ratio double precisionfalse false,note textfalse false[] false","stage":"\\"tranche_stage_00f6cc8412844635c9b58c3242170538\\"","keys":"\\"tranche_keys_00f6cc8412844635c9b58c3242170538\\"","mark":"tranche_mark_00f6cc8412844635c9b58c3242170538"}}}');

INSERT INTO tranche_chunk VALUES
('3d0ade78fc0525d8f9ef6365f0c1770f', '2', '3', '70', '10', '1044292221065322951', NULL, NULL, '9', '0', '1', '0', '0', '1', '0', '0'),
('6fbcaa4e3561ca77763ff333380a5957', '4', '3', '70', '10', '1044292221065322951', NULL, NULL, '9', '0', '1', '0', '0', '1', '0', '0'),
('998900ed4d75252b2208fceef3a180db', '6', '3', '70', '10', '1044292221065322951', NULL, NULL, '9', '0', '1', '0', '0', '1', '0', '0'),
('00f6cc8412844635c9b58c3242170538', '8', '3', '70', '10', '1432999825640550442', NULL, NULL, '9', '0', '0', '1', '0', '1', '0', '0'),
('e91e4583a82d58f5b9ea4066104f7106', '10', '3', '70', '10', '521006321932450401', E'\\x73023731', E'\\x73023830', '9', '0', '0', '1', '0', '1', '0', '0');

INSERT INTO tranche_tally VALUES
('3d0ade78fc0525d8f9ef6365f0c1770f', '1', '49', '0', '1', '0', '0', '5', '0'),
('6fbcaa4e3561ca77763ff333380a5957', '3', '49', '0', '1', '0', '0', '5', '0'),
('998900ed4d75252b2208fceef3a180db', '5', '49', '0', '1', '0', '0', '5', '0'),
('00f6cc8412844635c9b58c3242170538', '7', '49', '0', '0', '1', '0', '5', '0'),
('e91e4583a82d58f5b9ea4066104f7106', '9', '49', '0', '0', '1', '0', '5', '0');

INSERT INTO tranche_section VALUES
('3d0ade78fc0525d8f9ef6365f0c1770f', '1522634976062180827', '/data/input.csv', E'\\x49642c4f776e65722c416d6f756e742c446179', E'\\x7b22666f726d6174223a22637376222c2264656c696d69746572223a34342c227769647468223a342c22726f775f7769647468223a347d'),
('6fbcaa4e3561ca77763ff333380a5957', '1522634976062180827', '/data/input.csv', E'\\x49642c4f776e65722c416d6f756e742c446179', E'\\x7b22666f726d6174223a22637376222c2264656c696d69746572223a34342c227769647468223a342c22726f775f7769647468223a347d'),
('998900ed4d75252b2208fceef3a180db', '1522634976062180827', '/data/input.csv', E'\\x49642c4f776e65722c416d6f756e742c446179', E'\\x7b22666f726d6174223a22637376222c2264656c696d69746572223a34342c227769647468223a342c22726f775f7769647468223a347d');

INSERT INTO tranche_reject VALUES
('3d0ade78fc0525d8f9ef6365f0c1770f', '1', '4', '1522634976062180827', '6', 'read', 'column "Amount": "unknown" is not an integer', E'\\x352c225a6fc3ab2c206e6f2e2035222c756e6b6e6f776e2c323032352d30312d3035'),
('3d0ade78fc0525d8f9ef6365f0c1770f', '2', '74', '1522634976062180827', '76', 'read', 'column "Amount": "unknown" is not an integer', E'\\x37352c225a6fc3ab2c206e6f2e203238222c756e6b6e6f776e2c323032352d30332d3136'),
('6fbcaa4e3561ca77763ff333380a5957', '3', '4', '1522634976062180827', '6', 'read', 'column "Amount": "unknown" is not an integer', E'\\x352c225a6fc3ab2c206e6f2e2035222c756e6b6e6f776e2c323032352d30312d3035'),
('6fbcaa4e3561ca77763ff333380a5957', '4', '74', '1522634976062180827', '76', 'read', 'column "Amount": "unknown" is not an integer', E'\\x37352c225a6fc3ab2c206e6f2e203238222c756e6b6e6f776e2c323032352d30332d3136'),
('998900ed4d75252b2208fceef3a180db', '5', '4', '1522634976062180827', '6', 'read', 'column "Amount": "unknown" is not an integer', E'\\x352c225a6fc3ab2c206e6f2e2035222c756e6b6e6f776e2c323032352d30312d3035'),
('998900ed4d75252b2208fceef3a180db', '6', '74', '1522634976062180827', '76', 'read', 'column "Amount": "unknown" is not an integer', E'\\x37352c225a6fc3ab2c206e6f2e203238222c756e6b6e6f776e2c323032352d30332d3136'),
('00f6cc8412844635c9b58c3242170538', '7', '4', '0', '5', 'process', 'the amount is unknown', E'\\x7b22416d6f756e74223a32352c22446179223a22323032352d30312d30355430303a30303a30305a222c224944223a352c224e6f7465223a6e756c6c2c224f776e6572223a225a6fc3ab2c206e6f2e2035222c22526174696f223a312e32357d'),
('00f6cc8412844635c9b58c3242170538', '8', '74', '0', '75', 'process', 'the amount is unknown', E'\\x7b22416d6f756e74223a353632352c22446179223a22323032352d30332d31365430303a30303a30305a222c224944223a37352c224e6f7465223a6e756c6c2c224f776e6572223a225a6fc3ab2c206e6f2e203238222c22526174696f223a31382e37357d'),
('e91e4583a82d58f5b9ea4066104f7106', '9', '4', '0', '5', 'process', 'the amount is unknown', E'\\x7b224944223a357d'),
('e91e4583a82d58f5b9ea4066104f7106', '10', '74', '0', '75', 'process', 'the amount is unknown', E'\\x7b224944223a37357d');

INSERT INTO tranche_reject_total VALUES
('4faf86e90ba925dae50bd006f6704e4e', '2'),
('f15e6035cb1e885a19936aca64648678', '2'),
('54470f0a01d76e2da4e6e082db81322f', '2'),
('958a53ea1be6d33c28e90739557cfd8c', '2'),
('bad0bb77673f535e6c1b8076c3cc4d32', '2');

INSERT INTO tranche_writer VALUES
('3d0ade78fc0525d8f9ef6365f0c1770f', '', '4faf86e90ba925dae50bd006f6704e4e', '2', '"public"."appended"', 'append', '1', 'true', 'false', 'false', '1798714758164', NULL, 'false'),
('6fbcaa4e3561ca77763ff333380a5957', '', 'f15e6035cb1e885a19936aca64648678', '4', '"public"."upserted"', 'upsert', '2', 'true', 'false', 'false', '1798714758275', NULL, 'false'),
('998900ed4d75252b2208fceef3a180db', '', '54470f0a01d76e2da4e6e082db81322f', '6', '"public"."swapped"', 'truncate', '3', 'false', 'false', 'false', '1798714758387', NULL, 'false'),
('00f6cc8412844635c9b58c3242170538', '', '958a53ea1be6d33c28e90739557cfd8c', '8', '"public"."typed"', 'append', '4', 'true', 'false', 'false', '1798714758469', NULL, 'false'),
('e91e4583a82d58f5b9ea4066104f7106', '', 'bad0bb77673f535e6c1b8076c3cc4d32', '10', '"public"."keyed"', 'append', '5', 'true', 'false', 'false', '1798714758587', NULL, 'false');

INSERT INTO tranche_instance VALUES
('4faf86e90ba925dae50bd006f6704e4e', '0'),
('f15e6035cb1e885a19936aca64648678', '1'),
('54470f0a01d76e2da4e6e082db81322f', '2'),
('958a53ea1be6d33c28e90739557cfd8c', '3'),
('bad0bb77673f535e6c1b8076c3cc4d32', '4');

INSERT INTO tranche_file VALUES
('3d0ade78fc0525d8f9ef6365f0c1770f', '1024124853327071701', '9dcb9e8fdb658f4154bf7fccbf8e126d', '/data/input.csv', '"public"."appended"', '2', 'in', '[12670793486322001659,196249423014056076,14973376012351379896,1409490753805850484,2899325477859020556,70811175449270258,14860135008196734373,11764920777751712826,13229367665572190191,9684718909491943526,5721572205058185940,3763425857568378049,7343220584688687618,12467911835451524755,10035918228743002853,3928892493757756384,10130370637834485034,8591158660643365727,17933638814189806422,3522018170061712672,3686217763692799591,12797691042480608096,10306739628296903232,8938733542695023915,3959177323611737959,5412985617186676003,2882156158636442222,16838527202664828322,2845376701763113782,770927316032541822,8117718087064596494,2856022270828817663]', '', '0', NULL, '3355 1798714749888986824 1798714749888986824', '6335396743161000829', NULL, 'false', '', '0', '', ''),
('998900ed4d75252b2208fceef3a180db', '1024124853327071701', '9dcb9e8fdb658f4154bf7fccbf8e126d', '/data/input.csv', '"public"."swapped"', '6', 'staged', '[12670793486322001659,196249423014056076,14973376012351379896,1409490753805850484,2899325477859020556,70811175449270258,14860135008196734373,11764920777751712826,13229367665572190191,9684718909491943526,5721572205058185940,3763425857568378049,7343220584688687618,12467911835451524755,10035918228743002853,3928892493757756384,10130370637834485034,8591158660643365727,17933638814189806422,3522018170061712672,3686217763692799591,12797691042480608096,10306739628296903232,8938733542695023915,3959177323611737959,5412985617186676003,2882156158636442222,16838527202664828322,2845376701763113782,770927316032541822,8117718087064596494,2856022270828817663]', '', NULL, NULL, '3355 1798714749888986824 1798714749888986824', '6335396743161000829', NULL, 'false', '', '0', '', ''),
('6fbcaa4e3561ca77763ff333380a5957', '1024124853327071701', '9dcb9e8fdb658f4154bf7fccbf8e126d', '/data/input.csv', '"public"."upserted"', '4', 'in', '[12670793486322001659,196249423014056076,14973376012351379896,1409490753805850484,2899325477859020556,70811175449270258,14860135008196734373,11764920777751712826,13229367665572190191,9684718909491943526,5721572205058185940,3763425857568378049,7343220584688687618,12467911835451524755,10035918228743002853,3928892493757756384,10130370637834485034,8591158660643365727,17933638814189806422,3522018170061712672,3686217763692799591,12797691042480608096,10306739628296903232,8938733542695023915,3959177323611737959,5412985617186676003,2882156158636442222,16838527202664828322,2845376701763113782,770927316032541822,8117718087064596494,2856022270828817663]', '', '0', NULL, '3355 1798714749888986824 1798714749888986824', '6335396743161000829', NULL, 'false', '', '0', '', '');

INSERT INTO tranche_crash_marker VALUES
('3d0ade78fc0525d8f9ef6365f0c1770f'),
('6fbcaa4e3561ca77763ff333380a5957'),
('998900ed4d75252b2208fceef3a180db'),
('00f6cc8412844635c9b58c3242170538'),
('e91e4583a82d58f5b9ea4066104f7106');

INSERT INTO batch_job_instance VALUES
('1', '0', 'load', 'e1f21601da890caa780090168886f6d8'),
('2', '0', 'load', '10836196c2cb5f834de1ac2756fe66d8'),
('3', '0', 'load', 'c65dfa84607ded374bb1f467d6b3902b'),
('4', '0', 'typed', '995ad43b62ba15c48da923ffdc1c280b'),
('5', '0', 'keyed', '4beec4d490fa69b320304496f24a9875');

INSERT INTO batch_job_execution VALUES
('1', '2', '1', '2026-12-31 10:59:10.07416', '2026-12-31 10:59:10.074162', '2026-12-31 10:59:10.135223', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:10.135224'),
('2', '1', '1', '2026-12-31 10:59:10.140721', '2026-12-31 10:59:10.140722', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:10.144864'),
('3', '2', '2', '2026-12-31 10:59:10.173425', '2026-12-31 10:59:10.173426', '2026-12-31 10:59:10.229118', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:10.229119'),
('4', '1', '2', '2026-12-31 10:59:10.238176', '2026-12-31 10:59:10.238177', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:10.242436'),
('5', '2', '3', '2026-12-31 10:59:10.290935', '2026-12-31 10:59:10.290936', '2026-12-31 10:59:10.348574', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:10.348575'),
('6', '1', '3', '2026-12-31 10:59:10.354865', '2026-12-31 10:59:10.354866', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:10.360658'),
('7', '2', '4', '2026-12-31 10:59:10.395647', '2026-12-31 10:59:10.395649', '2026-12-31 10:59:10.436175', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:10.436176'),
('8', '1', '4', '2026-12-31 10:59:10.43927', '2026-12-31 10:59:10.43927', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:10.4442'),
('9', '2', '5', '2026-12-31 10:59:10.477634', '2026-12-31 10:59:10.477636', '2026-12-31 10:59:10.5394', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:10.539401'),
('10', '1', '5', '2026-12-31 10:59:10.542743', '2026-12-31 10:59:10.542744', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:10.550021');

INSERT INTO batch_job_execution_params VALUES
('1', 'file', 'java.lang.String', '/data/input.csv', 'N'),
('1', 'mode', 'java.lang.String', 'append', 'N'),
('1', 'table', 'java.lang.String', 'appended', 'Y'),
('1', 'run.name', 'java.lang.String', 'appended', 'Y'),
('2', 'file', 'java.lang.String', '/data/input.csv', 'N'),
('2', 'mode', 'java.lang.String', 'append', 'N'),
('2', 'table', 'java.lang.String', 'appended', 'Y'),
('2', 'run.name', 'java.lang.String', 'appended', 'Y'),
('3', 'file', 'java.lang.String', '/data/input.csv', 'N'),
('3', 'mode', 'java.lang.String', 'upsert', 'N'),
('3', 'table', 'java.lang.String', 'upserted', 'Y'),
('3', 'run.name', 'java.lang.String', 'upserted', 'Y'),
('4', 'file', 'java.lang.String', '/data/input.csv', 'N'),
('4', 'mode', 'java.lang.String', 'upsert', 'N'),
('4', 'table', 'java.lang.String', 'upserted', 'Y'),
('4', 'run.name', 'java.lang.String', 'upserted', 'Y'),
('5', 'atomic', 'java.lang.Boolean', 'true', 'N'),
('5', 'file', 'java.lang.String', '/data/input.csv', 'N'),
('5', 'mode', 'java.lang.String', 'truncate', 'N'),
('5', 'table', 'java.lang.String', 'swapped', 'Y'),
('5', 'run.name', 'java.lang.String', 'swapped', 'Y'),
('6', 'atomic', 'java.lang.Boolean', 'true', 'N'),
('6', 'file', 'java.lang.String', '/data/input.csv', 'N'),
('6', 'mode', 'java.lang.String', 'truncate', 'N'),
('6', 'table', 'java.lang.String', 'swapped', 'Y'),
('6', 'run.name', 'java.lang.String', 'swapped', 'Y'),
('7', 'run.name', 'java.lang.String', 'typed', 'Y'),
('8', 'run.name', 'java.lang.String', 'typed', 'Y'),
('9', 'run.name', 'java.lang.String', 'keyed', 'Y'),
('10', 'run.name', 'java.lang.String', 'keyed', 'Y');

INSERT INTO batch_step_execution VALUES
('1', '2', 'load', '1', '2026-12-31 10:59:10.078302', '2026-12-31 10:59:10.078303', '2026-12-31 10:59:10.134153', 'STOPPED', '5', '49', '0', '49', '1', '0', '0', '0', 'STOPPED', 'stopped', '2026-12-31 10:59:10.134153'),
('2', '0', 'load', '2', '2026-12-31 10:59:10.145401', '2026-12-31 10:59:10.145401', NULL, 'STARTED', '0', '0', '0', '0', '0', '0', '0', '0', 'EXECUTING', '', '2026-12-31 10:59:10.145401'),
('3', '2', 'load', '3', '2026-12-31 10:59:10.175648', '2026-12-31 10:59:10.175648', '2026-12-31 10:59:10.22803', 'STOPPED', '5', '49', '0', '49', '1', '0', '0', '0', 'STOPPED', 'stopped', '2026-12-31 10:59:10.228031'),
('4', '0', 'load', '4', '2026-12-31 10:59:10.243015', '2026-12-31 10:59:10.243016', NULL, 'STARTED', '0', '0', '0', '0', '0', '0', '0', '0', 'EXECUTING', '', '2026-12-31 10:59:10.243016'),
('5', '2', 'load', '5', '2026-12-31 10:59:10.293407', '2026-12-31 10:59:10.293408', '2026-12-31 10:59:10.34764', 'STOPPED', '5', '49', '0', '49', '1', '0', '0', '0', 'STOPPED', 'stopped', '2026-12-31 10:59:10.347641'),
('6', '0', 'load', '6', '2026-12-31 10:59:10.361208', '2026-12-31 10:59:10.361209', NULL, 'STARTED', '0', '0', '0', '0', '0', '0', '0', '0', 'EXECUTING', '', '2026-12-31 10:59:10.361209'),
('7', '2', 'enter', '7', '2026-12-31 10:59:10.397794', '2026-12-31 10:59:10.397794', '2026-12-31 10:59:10.435216', 'STOPPED', '5', '50', '0', '49', '0', '0', '1', '0', 'STOPPED', 'stopped', '2026-12-31 10:59:10.435216'),
('8', '0', 'enter', '8', '2026-12-31 10:59:10.444912', '2026-12-31 10:59:10.444912', NULL, 'STARTED', '0', '0', '0', '0', '0', '0', '0', '0', 'EXECUTING', '', '2026-12-31 10:59:10.444913'),
('9', '2', 'enter', '9', '2026-12-31 10:59:10.486071', '2026-12-31 10:59:10.486072', '2026-12-31 10:59:10.538358', 'STOPPED', '5', '50', '0', '49', '0', '0', '1', '0', 'STOPPED', 'stopped', '2026-12-31 10:59:10.538358'),
('10', '0', 'enter', '10', '2026-12-31 10:59:10.550606', '2026-12-31 10:59:10.550607', NULL, 'STARTED', '0', '0', '0', '0', '0', '0', '0', '0', 'EXECUTING', '', '2026-12-31 10:59:10.550607');

INSERT INTO batch_job_execution_context VALUES
('1', '{}', NULL),
('2', '{}', NULL),
('3', '{}', NULL),
('4', '{}', NULL),
('5', '{}', NULL),
('6', '{}', NULL),
('7', '{}', NULL),
('8', '{}', NULL),
('9', '{}', NULL),
('10', '{}', NULL);

INSERT INTO batch_step_execution_context VALUES
('1', E'{".age":{"since":"2026-12-31T10:59:10.122Z"},".input.shape":{"Options":"{\\"Format\\":\\"\\",\\"Delimiter\\":\\"\\",\\"Encoding\\":\\"\\",\\"NoHeader\\":false,\\"NoQuotes\\":false,\\"Columns\\":null,\\"Widths\\":null,\\"SkipLines\\":0,\\"NoTitles\\":false,\\"SkipFooter\\":0,\\"PadRows\\":false,\\"Trim\\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"postgres","name":"appended","table":"\\"public\\".\\"appended\\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"table":201607,"ledger":"201606/201709","marker":"3d0ade78fc0525d8f9ef6365f0c1770f","storage":"201607"},"stage":"\\"tranche_stage_3d0ade78fc0525d8f9ef6365f0c1770f\\"","keys":"\\"tranche_keys_3d0ade78fc0525d8f9ef6365f0c1770f\\"","mark":"tranche_mark_3d0ade78fc0525d8f9ef6365f0c1770f"}}', NULL),
('2', '{}', NULL),
('3', E'{".age":{"since":"2026-12-31T10:59:10.203Z"},".input.shape":{"Options":"{\\"Format\\":\\"\\",\\"Delimiter\\":\\"\\",\\"Encoding\\":\\"\\",\\"NoHeader\\":false,\\"NoQuotes\\":false,\\"Columns\\":null,\\"Widths\\":null,\\"SkipLines\\":0,\\"NoTitles\\":false,\\"SkipFooter\\":0,\\"PadRows\\":false,\\"Trim\\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"postgres","name":"upserted","table":"\\"public\\".\\"upserted\\"","mode":2,"key":["owner"],"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"table":201612,"ledger":"201606/201709","marker":"6fbcaa4e3561ca77763ff333380a5957","storage":"201612"},"stage":"\\"tranche_stage_6fbcaa4e3561ca77763ff333380a5957\\"","keys":"\\"tranche_keys_6fbcaa4e3561ca77763ff333380a5957\\"","mark":"tranche_mark_6fbcaa4e3561ca77763ff333380a5957","scratch":"\\"id\\" bigint, \\"owner\\" text NOT NULL, \\"amount\\" bigint, \\"day\\" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL"}}', NULL),
('4', '{}', NULL),
('5', E'{".age":{"since":"2026-12-31T10:59:10.334Z","mayStartOver":true},".input.shape":{"Options":"{\\"Format\\":\\"\\",\\"Delimiter\\":\\"\\",\\"Encoding\\":\\"\\",\\"NoHeader\\":false,\\"NoQuotes\\":false,\\"Columns\\":null,\\"Widths\\":null,\\"SkipLines\\":0,\\"NoTitles\\":false,\\"SkipFooter\\":0,\\"PadRows\\":false,\\"Trim\\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"postgres","name":"swapped","table":"\\"public\\".\\"swapped\\"","mode":1,"key":["one that only a newer release can resume"],"atomic":true,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"table":201619,"ledger":"201606/201709","marker":"998900ed4d75252b2208fceef3a180db","storage":"201619"},"stage":"\\"tranche_stage_998900ed4d75252b2208fceef3a180db\\"","keys":"\\"tranche_keys_998900ed4d75252b2208fceef3a180db\\"","mark":"tranche_mark_998900ed4d75252b2208fceef3a180db","stageDDL":["CREATE UNLOGGED TABLE \\"tranche_stage_998900ed4d75252b2208fceef3a180db\\" (\\"id\\" bigint, \\"owner\\" text, \\"amount\\" bigint, \\"day\\" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL)","ALTER TABLE \\"tranche_stage_998900ed4d75252b2208fceef3a180db\\" REPLICA IDENTITY FULL"],"stageBuilt":["CREATE UNLOGGED TABLE \\"tranche_stage_998900ed4d75252b2208fceef3a180db\\" (\\"id\\" bigint, \\"owner\\" text, \\"amount\\" bigint, \\"day\\" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL)","ALTER TABLE \\"tranche_stage_998900ed4d75252b2208fceef3a180db\\" REPLICA IDENTITY FULL"],"unloggedStage":true,"anyOrder":true}}', NULL),
('6', '{}', NULL),
('7', E'{".fields":["id","owner","amount","day","ratio","note"],".table":{"dialect":"postgres","name":"typed","table":"\\"public\\".\\"typed\\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"timestamptz"},{"name":"ratio","kind":"float"},{"name":"note","kind":"text"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"timestamptz","type":"timestamp with time zone"},{"name":"ratio","kind":"float","type":"double precision"},{"name":"note","kind":"text","type":"text"}],"identity":{"table":201965,"ledger":"201606/201709","marker":"00f6cc8412844635c9b58c3242170538","storage":"201965"},"create":"CREATE TABLE \\"typed\\" (\\n  \\"id\\" bigint,\\n  \\"owner\\" text,\\n  \\"amount\\" bigint,\\n  \\"day\\" timestamptz,\\n  \\"ratio\\" double precision,\\n  \\"note\\" text\\n)","shape":"id bigintfalse false,owner textfalse false,amount bigintfalse false,day timestamp with time zonefalse false,ratio double precisionfalse false,note textfalse false[] false","stage":"\\"tranche_stage_00f6cc8412844635c9b58c3242170538\\"","keys":"\\"tranche_keys_00f6cc8412844635c9b58c3242170538\\"","mark":"tranche_mark_00f6cc8412844635c9b58c3242170538"}}', NULL),
('8', '{}', NULL),
('9', E'{".fields":["id","owner","amount","day","ratio","note"],".key columns":["id"],".table":{"dialect":"postgres","name":"keyed","table":"\\"public\\".\\"keyed\\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"timestamptz"},{"name":"ratio","kind":"float"},{"name":"note","kind":"text"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"timestamptz","type":"timestamp with time zone"},{"name":"ratio","kind":"float","type":"double precision"},{"name":"note","kind":"text","type":"text"}],"identity":{"table":201970,"ledger":"201606/201709","marker":"e91e4583a82d58f5b9ea4066104f7106","storage":"201970"},"create":"CREATE TABLE \\"keyed\\" (\\n  \\"id\\" bigint,\\n  \\"owner\\" text,\\n  \\"amount\\" bigint,\\n  \\"day\\" timestamptz,\\n  \\"ratio\\" double precision,\\n  \\"note\\" text\\n)","shape":"id bigintfalse false,owner textfalse false,amount bigintfalse false,day timestamp with time zonefalse false,ratio double precisionfalse false,note textfalse false[] false","stage":"\\"tranche_stage_e91e4583a82d58f5b9ea4066104f7106\\"","keys":"\\"tranche_keys_e91e4583a82d58f5b9ea4066104f7106\\"","mark":"tranche_mark_e91e4583a82d58f5b9ea4066104f7106"}}', NULL),
('10', '{}', NULL);

INSERT INTO tranche_execution VALUES
('10', '5', 'keyed', 'bad0bb77673f535e6c1b8076c3cc4d32', '4beec4d490fa69b320304496f24a9875', '0', '', '', '{"version":"1","run_id":"keyed","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.477Z"}', 'host:28584', '1798714758550', '', '', 'true', '{}'),
('3', '2', 'load', 'f15e6035cb1e885a19936aca64648678', '10836196c2cb5f834de1ac2756fe66d8', '0', '733a4ab4c823f98d3bffda10a3a121707570736572746564', '', '{"version":"tranche/1","params":{"file":"/data/input.csv","mode":"upsert","table":"upserted"},"run_id":"upserted","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.173Z"}', 'host:28584', NULL, '', '', 'false', '{"steps":[{"name":"load","committed":50,"watermark":20,"total":100,"in_flight":0,"chunks":"oooooooooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.05,"records":50}]}'),
('1', '1', 'load', '4faf86e90ba925dae50bd006f6704e4e', 'e1f21601da890caa780090168886f6d8', '0', '733a4ab4c823f98d3bffda10a3a12170617070656e646564', '', '{"version":"tranche/1","params":{"file":"/data/input.csv","mode":"append","table":"appended"},"run_id":"appended","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.069Z"}', 'host:28584', NULL, '', '', 'false', '{"steps":[{"name":"load","committed":50,"watermark":20,"total":100,"in_flight":0,"chunks":"oooooooooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.06,"records":50}]}'),
('5', '3', 'load', '54470f0a01d76e2da4e6e082db81322f', 'c65dfa84607ded374bb1f467d6b3902b', '0', '733a4ab4c823f98d3bffda10a3a1217073776170706564', '', '{"version":"tranche/1","params":{"atomic":"true","file":"/data/input.csv","mode":"truncate","table":"swapped"},"run_id":"swapped","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.29Z"}', 'host:28584', NULL, '', '', 'false', '{"steps":[{"name":"load","committed":50,"watermark":20,"total":100,"in_flight":0,"chunks":"oooooooooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.06,"records":50}]}'),
('2', '1', 'load', '4faf86e90ba925dae50bd006f6704e4e', 'e1f21601da890caa780090168886f6d8', '0', '733a4ab4c823f98d3bffda10a3a12170617070656e646564', '', '{"version":"tranche/1","params":{"file":"/data/input.csv","mode":"append","table":"appended"},"run_id":"appended","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.069Z"}', 'host:28584', '1798714758145', '', '', 'true', '{}'),
('4', '2', 'load', 'f15e6035cb1e885a19936aca64648678', '10836196c2cb5f834de1ac2756fe66d8', '0', '733a4ab4c823f98d3bffda10a3a121707570736572746564', '', '{"version":"tranche/1","params":{"file":"/data/input.csv","mode":"upsert","table":"upserted"},"run_id":"upserted","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.173Z"}', 'host:28584', '1798714758243', '', '', 'true', '{}'),
('6', '3', 'load', '54470f0a01d76e2da4e6e082db81322f', 'c65dfa84607ded374bb1f467d6b3902b', '0', '733a4ab4c823f98d3bffda10a3a1217073776170706564', '', '{"version":"tranche/1","params":{"atomic":"true","file":"/data/input.csv","mode":"truncate","table":"swapped"},"run_id":"swapped","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.29Z"}', 'host:28584', '1798714758361', '', '', 'true', '{}'),
('7', '4', 'typed', '958a53ea1be6d33c28e90739557cfd8c', '995ad43b62ba15c48da923ffdc1c280b', '0', '', '', '{"version":"1","run_id":"typed","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.395Z"}', 'host:28584', NULL, '', '', 'false', '{"steps":[{"name":"enter","committed":50,"watermark":20,"total":100,"in_flight":0,"chunks":"oooooooooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.04,"records":50}]}'),
('9', '5', 'keyed', 'bad0bb77673f535e6c1b8076c3cc4d32', '4beec4d490fa69b320304496f24a9875', '0', '', '', '{"version":"1","run_id":"keyed","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.477Z"}', 'host:28584', NULL, '', '', 'false', '{"steps":[{"name":"enter","committed":50,"watermark":20,"total":100,"in_flight":0,"chunks":"oooooooooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.06,"records":50}]}'),
('8', '4', 'typed', '958a53ea1be6d33c28e90739557cfd8c', '995ad43b62ba15c48da923ffdc1c280b', '0', '', '', '{"version":"1","run_id":"typed","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.395Z"}', 'host:28584', '1798714758445', '', '', 'true', '{}');

INSERT INTO tranche_keys_6fbcaa4e3561ca77763ff333380a5957 VALUES
('9', '{0,1,2,3,5,6,7,8,9}', '{"Zoë, no. 1","Zoë, no. 2","Zoë, no. 3","Zoë, no. 4","Zoë, no. 6","Zoë, no. 7","Zoë, no. 8","Zoë, no. 9","Zoë, no. 10"}'),
('19', '{10,11,12,13,14,15,16,17,18,19}', '{"Zoë, no. 11","Zoë, no. 12","Zoë, no. 13","Zoë, no. 14","Zoë, no. 15","Zoë, no. 16","Zoë, no. 17","Zoë, no. 18","Zoë, no. 19","Zoë, no. 20"}'),
('39', '{30,31,32,33,34,35,36,37,38,39}', '{"Zoë, no. 31","Zoë, no. 32","Zoë, no. 33","Zoë, no. 34","Zoë, no. 35","Zoë, no. 36","Zoë, no. 37","Zoë, no. 38","Zoë, no. 39","Zoë, no. 40"}'),
('49', '{40,41,42,43,44,45,46,47,48,49}', '{"Zoë, no. 41","Zoë, no. 42","Zoë, no. 43","Zoë, no. 44","Zoë, no. 45","Zoë, no. 46","Zoë, no. 0","Zoë, no. 1","Zoë, no. 2","Zoë, no. 3"}'),
('59', '{50,51,52,53,54,55,56,57,58,59}', '{"Zoë, no. 4","Zoë, no. 5","Zoë, no. 6","Zoë, no. 7","Zoë, no. 8","Zoë, no. 9","Zoë, no. 10","Zoë, no. 11","Zoë, no. 12","Zoë, no. 13"}'),
('79', '{70,71,72,73,75,76,77,78,79}', '{"Zoë, no. 24","Zoë, no. 25","Zoë, no. 26","Zoë, no. 27","Zoë, no. 29","Zoë, no. 30","Zoë, no. 31","Zoë, no. 32","Zoë, no. 33"}');

INSERT INTO tranche_stage_998900ed4d75252b2208fceef3a180db VALUES
('1', 'Zoë, no. 1', '1', '2025-01-01', '0', '0'),
('2', 'Zoë, no. 2', '4', '2025-01-02', '1', '1'),
('3', 'Zoë, no. 3', '9', '2025-01-03', '2', '2'),
('4', 'Zoë, no. 4', '16', '2025-01-04', '3', '3'),
('6', 'Zoë, no. 6', '36', '2025-01-06', '5', '4'),
('7', 'Zoë, no. 7', '49', '2025-01-07', '6', '5'),
('8', 'Zoë, no. 8', '64', '2025-01-08', '7', '6'),
('9', 'Zoë, no. 9', '81', '2025-01-09', '8', '7'),
('10', 'Zoë, no. 10', '100', '2025-01-10', '9', '8'),
('11', 'Zoë, no. 11', '121', '2025-01-11', '10', '0'),
('12', 'Zoë, no. 12', '144', '2025-01-12', '11', '1'),
('13', 'Zoë, no. 13', '169', '2025-01-13', '12', '2'),
('14', 'Zoë, no. 14', '196', '2025-01-14', '13', '3'),
('15', 'Zoë, no. 15', '225', '2025-01-15', '14', '4'),
('16', 'Zoë, no. 16', '256', '2025-01-16', '15', '5'),
('17', 'Zoë, no. 17', '289', '2025-01-17', '16', '6'),
('18', 'Zoë, no. 18', '324', '2025-01-18', '17', '7'),
('19', 'Zoë, no. 19', '361', '2025-01-19', '18', '8'),
('20', 'Zoë, no. 20', '400', '2025-01-20', '19', '9'),
('31', 'Zoë, no. 31', '961', '2025-01-31', '30', '0'),
('32', 'Zoë, no. 32', '1024', '2025-02-01', '31', '1'),
('33', 'Zoë, no. 33', '1089', '2025-02-02', '32', '2'),
('34', 'Zoë, no. 34', '1156', '2025-02-03', '33', '3'),
('35', 'Zoë, no. 35', '1225', '2025-02-04', '34', '4'),
('36', 'Zoë, no. 36', '1296', '2025-02-05', '35', '5'),
('37', 'Zoë, no. 37', '1369', '2025-02-06', '36', '6'),
('38', 'Zoë, no. 38', '1444', '2025-02-07', '37', '7'),
('39', 'Zoë, no. 39', '1521', '2025-02-08', '38', '8'),
('40', 'Zoë, no. 40', '1600', '2025-02-09', '39', '9'),
('41', 'Zoë, no. 41', '1681', '2025-02-10', '40', '0'),
('42', 'Zoë, no. 42', '1764', '2025-02-11', '41', '1'),
('43', 'Zoë, no. 43', '1849', '2025-02-12', '42', '2'),
('44', 'Zoë, no. 44', '1936', '2025-02-13', '43', '3'),
('45', 'Zoë, no. 45', '2025', '2025-02-14', '44', '4'),
('46', 'Zoë, no. 46', '2116', '2025-02-15', '45', '5'),
('47', 'Zoë, no. 0', '2209', '2025-02-16', '46', '6'),
('48', 'Zoë, no. 1', '2304', '2025-02-17', '47', '7'),
('49', 'Zoë, no. 2', '2401', '2025-02-18', '48', '8'),
('50', 'Zoë, no. 3', '2500', '2025-02-19', '49', '9'),
('51', 'Zoë, no. 4', '2601', '2025-02-20', '50', '0'),
('52', 'Zoë, no. 5', '2704', '2025-02-21', '51', '1'),
('53', 'Zoë, no. 6', '2809', '2025-02-22', '52', '2'),
('54', 'Zoë, no. 7', '2916', '2025-02-23', '53', '3'),
('55', 'Zoë, no. 8', '3025', '2025-02-24', '54', '4'),
('56', 'Zoë, no. 9', '3136', '2025-02-25', '55', '5'),
('57', 'Zoë, no. 10', '3249', '2025-02-26', '56', '6'),
('58', 'Zoë, no. 11', '3364', '2025-02-27', '57', '7'),
('59', 'Zoë, no. 12', '3481', '2025-02-28', '58', '8'),
('60', 'Zoë, no. 13', '3600', '2025-03-01', '59', '9'),
('71', 'Zoë, no. 24', '5041', '2025-03-12', '70', '0'),
('72', 'Zoë, no. 25', '5184', '2025-03-13', '71', '1'),
('73', 'Zoë, no. 26', '5329', '2025-03-14', '72', '2'),
('74', 'Zoë, no. 27', '5476', '2025-03-15', '73', '3'),
('76', 'Zoë, no. 29', '5776', '2025-03-17', '75', '4'),
('77', 'Zoë, no. 30', '5929', '2025-03-18', '76', '5'),
('78', 'Zoë, no. 31', '6084', '2025-03-19', '77', '6'),
('79', 'Zoë, no. 32', '6241', '2025-03-20', '78', '7'),
('80', 'Zoë, no. 33', '6400', '2025-03-21', '79', '8');

INSERT INTO typed VALUES
('1', 'Zoë, no. 1', '1', '2025-01-01 00:00:00+00', '0.25', NULL),
('2', 'Zoë, no. 2', '4', '2025-01-02 00:00:00+00', '0.5', NULL),
('3', 'Zoë, no. 3', '9', '2025-01-03 00:00:00+00', '0.75', NULL),
('4', 'Zoë, no. 4', '16', '2025-01-04 00:00:00+00', '1', NULL),
('6', 'Zoë, no. 6', '36', '2025-01-06 00:00:00+00', '1.5', NULL),
('7', 'Zoë, no. 7', '49', '2025-01-07 00:00:00+00', '1.75', NULL),
('8', 'Zoë, no. 8', '64', '2025-01-08 00:00:00+00', '2', NULL),
('9', 'Zoë, no. 9', '81', '2025-01-09 00:00:00+00', '2.25', NULL),
('10', 'Zoë, no. 10', '100', '2025-01-10 00:00:00+00', '2.5', NULL),
('11', 'Zoë, no. 11', '121', '2025-01-11 00:00:00+00', '2.75', NULL),
('12', 'Zoë, no. 12', '144', '2025-01-12 00:00:00+00', '3', NULL),
('13', 'Zoë, no. 13', '169', '2025-01-13 00:00:00+00', '3.25', NULL),
('14', 'Zoë, no. 14', '196', '2025-01-14 00:00:00+00', '3.5', NULL),
('15', 'Zoë, no. 15', '225', '2025-01-15 00:00:00+00', '3.75', NULL),
('16', 'Zoë, no. 16', '256', '2025-01-16 00:00:00+00', '4', NULL),
('17', 'Zoë, no. 17', '289', '2025-01-17 00:00:00+00', '4.25', NULL),
('18', 'Zoë, no. 18', '324', '2025-01-18 00:00:00+00', '4.5', NULL),
('19', 'Zoë, no. 19', '361', '2025-01-19 00:00:00+00', '4.75', NULL),
('20', 'Zoë, no. 20', '400', '2025-01-20 00:00:00+00', '5', NULL),
('31', 'Zoë, no. 31', '961', '2025-01-31 00:00:00+00', '7.75', NULL),
('32', 'Zoë, no. 32', '1024', '2025-02-01 00:00:00+00', '8', NULL),
('33', 'Zoë, no. 33', '1089', '2025-02-02 00:00:00+00', '8.25', NULL),
('34', 'Zoë, no. 34', '1156', '2025-02-03 00:00:00+00', '8.5', NULL),
('35', 'Zoë, no. 35', '1225', '2025-02-04 00:00:00+00', '8.75', NULL),
('36', 'Zoë, no. 36', '1296', '2025-02-05 00:00:00+00', '9', NULL),
('37', 'Zoë, no. 37', '1369', '2025-02-06 00:00:00+00', '9.25', NULL),
('38', 'Zoë, no. 38', '1444', '2025-02-07 00:00:00+00', '9.5', NULL),
('39', 'Zoë, no. 39', '1521', '2025-02-08 00:00:00+00', '9.75', NULL),
('40', 'Zoë, no. 40', '1600', '2025-02-09 00:00:00+00', '10', NULL),
('41', 'Zoë, no. 41', '1681', '2025-02-10 00:00:00+00', '10.25', NULL),
('42', 'Zoë, no. 42', '1764', '2025-02-11 00:00:00+00', '10.5', NULL),
('43', 'Zoë, no. 43', '1849', '2025-02-12 00:00:00+00', '10.75', NULL),
('44', 'Zoë, no. 44', '1936', '2025-02-13 00:00:00+00', '11', NULL),
('45', 'Zoë, no. 45', '2025', '2025-02-14 00:00:00+00', '11.25', NULL),
('46', 'Zoë, no. 46', '2116', '2025-02-15 00:00:00+00', '11.5', NULL),
('47', 'Zoë, no. 0', '2209', '2025-02-16 00:00:00+00', '11.75', NULL),
('48', 'Zoë, no. 1', '2304', '2025-02-17 00:00:00+00', '12', NULL),
('49', 'Zoë, no. 2', '2401', '2025-02-18 00:00:00+00', '12.25', NULL),
('50', 'Zoë, no. 3', '2500', '2025-02-19 00:00:00+00', '12.5', NULL),
('51', 'Zoë, no. 4', '2601', '2025-02-20 00:00:00+00', '12.75', NULL),
('52', 'Zoë, no. 5', '2704', '2025-02-21 00:00:00+00', '13', NULL),
('53', 'Zoë, no. 6', '2809', '2025-02-22 00:00:00+00', '13.25', NULL),
('54', 'Zoë, no. 7', '2916', '2025-02-23 00:00:00+00', '13.5', NULL),
('55', 'Zoë, no. 8', '3025', '2025-02-24 00:00:00+00', '13.75', NULL),
('56', 'Zoë, no. 9', '3136', '2025-02-25 00:00:00+00', '14', NULL),
('57', 'Zoë, no. 10', '3249', '2025-02-26 00:00:00+00', '14.25', NULL),
('58', 'Zoë, no. 11', '3364', '2025-02-27 00:00:00+00', '14.5', NULL),
('59', 'Zoë, no. 12', '3481', '2025-02-28 00:00:00+00', '14.75', NULL),
('60', 'Zoë, no. 13', '3600', '2025-03-01 00:00:00+00', '15', NULL),
('71', 'Zoë, no. 24', '5041', '2025-03-12 00:00:00+00', '17.75', NULL),
('72', 'Zoë, no. 25', '5184', '2025-03-13 00:00:00+00', '18', NULL),
('73', 'Zoë, no. 26', '5329', '2025-03-14 00:00:00+00', '18.25', NULL),
('74', 'Zoë, no. 27', '5476', '2025-03-15 00:00:00+00', '18.5', NULL),
('76', 'Zoë, no. 29', '5776', '2025-03-17 00:00:00+00', '19', NULL),
('77', 'Zoë, no. 30', '5929', '2025-03-18 00:00:00+00', '19.25', NULL),
('78', 'Zoë, no. 31', '6084', '2025-03-19 00:00:00+00', '19.5', NULL),
('79', 'Zoë, no. 32', '6241', '2025-03-20 00:00:00+00', '19.75', NULL),
('80', 'Zoë, no. 33', '6400', '2025-03-21 00:00:00+00', '20', NULL);

INSERT INTO keyed VALUES
('1', 'Zoë, no. 1', '1', '2025-01-01 00:00:00+00', '0.25', NULL),
('2', 'Zoë, no. 2', '4', '2025-01-02 00:00:00+00', '0.5', NULL),
('3', 'Zoë, no. 3', '9', '2025-01-03 00:00:00+00', '0.75', NULL),
('4', 'Zoë, no. 4', '16', '2025-01-04 00:00:00+00', '1', NULL),
('6', 'Zoë, no. 6', '36', '2025-01-06 00:00:00+00', '1.5', NULL),
('7', 'Zoë, no. 7', '49', '2025-01-07 00:00:00+00', '1.75', NULL),
('8', 'Zoë, no. 8', '64', '2025-01-08 00:00:00+00', '2', NULL),
('9', 'Zoë, no. 9', '81', '2025-01-09 00:00:00+00', '2.25', NULL),
('10', 'Zoë, no. 10', '100', '2025-01-10 00:00:00+00', '2.5', NULL),
('11', 'Zoë, no. 11', '121', '2025-01-11 00:00:00+00', '2.75', NULL),
('12', 'Zoë, no. 12', '144', '2025-01-12 00:00:00+00', '3', NULL),
('13', 'Zoë, no. 13', '169', '2025-01-13 00:00:00+00', '3.25', NULL),
('14', 'Zoë, no. 14', '196', '2025-01-14 00:00:00+00', '3.5', NULL),
('15', 'Zoë, no. 15', '225', '2025-01-15 00:00:00+00', '3.75', NULL),
('16', 'Zoë, no. 16', '256', '2025-01-16 00:00:00+00', '4', NULL),
('17', 'Zoë, no. 17', '289', '2025-01-17 00:00:00+00', '4.25', NULL),
('18', 'Zoë, no. 18', '324', '2025-01-18 00:00:00+00', '4.5', NULL),
('19', 'Zoë, no. 19', '361', '2025-01-19 00:00:00+00', '4.75', NULL),
('20', 'Zoë, no. 20', '400', '2025-01-20 00:00:00+00', '5', NULL),
('31', 'Zoë, no. 31', '961', '2025-01-31 00:00:00+00', '7.75', NULL),
('32', 'Zoë, no. 32', '1024', '2025-02-01 00:00:00+00', '8', NULL),
('33', 'Zoë, no. 33', '1089', '2025-02-02 00:00:00+00', '8.25', NULL),
('34', 'Zoë, no. 34', '1156', '2025-02-03 00:00:00+00', '8.5', NULL),
('35', 'Zoë, no. 35', '1225', '2025-02-04 00:00:00+00', '8.75', NULL),
('36', 'Zoë, no. 36', '1296', '2025-02-05 00:00:00+00', '9', NULL),
('37', 'Zoë, no. 37', '1369', '2025-02-06 00:00:00+00', '9.25', NULL),
('38', 'Zoë, no. 38', '1444', '2025-02-07 00:00:00+00', '9.5', NULL),
('39', 'Zoë, no. 39', '1521', '2025-02-08 00:00:00+00', '9.75', NULL),
('40', 'Zoë, no. 40', '1600', '2025-02-09 00:00:00+00', '10', NULL),
('41', 'Zoë, no. 41', '1681', '2025-02-10 00:00:00+00', '10.25', NULL),
('42', 'Zoë, no. 42', '1764', '2025-02-11 00:00:00+00', '10.5', NULL),
('43', 'Zoë, no. 43', '1849', '2025-02-12 00:00:00+00', '10.75', NULL),
('44', 'Zoë, no. 44', '1936', '2025-02-13 00:00:00+00', '11', NULL),
('45', 'Zoë, no. 45', '2025', '2025-02-14 00:00:00+00', '11.25', NULL),
('46', 'Zoë, no. 46', '2116', '2025-02-15 00:00:00+00', '11.5', NULL),
('47', 'Zoë, no. 0', '2209', '2025-02-16 00:00:00+00', '11.75', NULL),
('48', 'Zoë, no. 1', '2304', '2025-02-17 00:00:00+00', '12', NULL),
('49', 'Zoë, no. 2', '2401', '2025-02-18 00:00:00+00', '12.25', NULL),
('50', 'Zoë, no. 3', '2500', '2025-02-19 00:00:00+00', '12.5', NULL),
('51', 'Zoë, no. 4', '2601', '2025-02-20 00:00:00+00', '12.75', NULL),
('52', 'Zoë, no. 5', '2704', '2025-02-21 00:00:00+00', '13', NULL),
('53', 'Zoë, no. 6', '2809', '2025-02-22 00:00:00+00', '13.25', NULL),
('54', 'Zoë, no. 7', '2916', '2025-02-23 00:00:00+00', '13.5', NULL),
('55', 'Zoë, no. 8', '3025', '2025-02-24 00:00:00+00', '13.75', NULL),
('56', 'Zoë, no. 9', '3136', '2025-02-25 00:00:00+00', '14', NULL),
('57', 'Zoë, no. 10', '3249', '2025-02-26 00:00:00+00', '14.25', NULL),
('58', 'Zoë, no. 11', '3364', '2025-02-27 00:00:00+00', '14.5', NULL),
('59', 'Zoë, no. 12', '3481', '2025-02-28 00:00:00+00', '14.75', NULL),
('60', 'Zoë, no. 13', '3600', '2025-03-01 00:00:00+00', '15', NULL),
('71', 'Zoë, no. 24', '5041', '2025-03-12 00:00:00+00', '17.75', NULL),
('72', 'Zoë, no. 25', '5184', '2025-03-13 00:00:00+00', '18', NULL),
('73', 'Zoë, no. 26', '5329', '2025-03-14 00:00:00+00', '18.25', NULL),
('74', 'Zoë, no. 27', '5476', '2025-03-15 00:00:00+00', '18.5', NULL),
('76', 'Zoë, no. 29', '5776', '2025-03-17 00:00:00+00', '19', NULL),
('77', 'Zoë, no. 30', '5929', '2025-03-18 00:00:00+00', '19.25', NULL),
('78', 'Zoë, no. 31', '6084', '2025-03-19 00:00:00+00', '19.5', NULL),
('79', 'Zoë, no. 32', '6241', '2025-03-20 00:00:00+00', '19.75', NULL),
('80', 'Zoë, no. 33', '6400', '2025-03-21 00:00:00+00', '20', NULL);

-- The leases have run out, whatever the clock says.
UPDATE tranche_execution SET lease_until = 1 WHERE lease_until IS NOT NULL;
UPDATE tranche_writer SET lease_until = 1;
