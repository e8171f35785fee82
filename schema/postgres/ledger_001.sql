-- The ledger: the truth about which records are committed. It lives in the
-- database that is written to, so that it commits with the data. There are no
-- foreign keys: they would make chunks wait for checkpoints.

CREATE TABLE meta.tranche_step (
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
CREATE TABLE meta.tranche_chunk (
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
CREATE TABLE meta.tranche_tally (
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
CREATE TABLE meta.tranche_section (
    step_id    text NOT NULL,
    section_id bigint NOT NULL,
    source     text NOT NULL,
    header     bytea,
    format     bytea,
    PRIMARY KEY (step_id, section_id)
);

CREATE TABLE meta.tranche_reject (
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
CREATE TABLE meta.tranche_reject_total (
    instance_token text PRIMARY KEY,
    rejected       bigint NOT NULL
);

-- Chunks that have failed for good, or that workers took up and never put down.
CREATE TABLE meta.tranche_trouble (
    step_id  text NOT NULL,
    epoch    bigint NOT NULL,
    seq      bigint NOT NULL,
    attempts bigint NOT NULL DEFAULT 0,
    failure  text,
    PRIMARY KEY (step_id, epoch, seq)
);

-- Chunks too large for a NATS message.
CREATE TABLE meta.tranche_parcel (
    step_id  text NOT NULL,
    epoch    bigint NOT NULL,
    position bigint NOT NULL,
    body     bytea NOT NULL,
    PRIMARY KEY (step_id, epoch, position)
);

-- When, in Unix microseconds, a rate-limited step may start its next chunk.
CREATE TABLE meta.tranche_pace (
    step_id text PRIMARY KEY,
    next_at bigint NOT NULL
);

-- Output that workers have staged for the manager to append to a file.
CREATE TABLE meta.tranche_part (
    step_id  text NOT NULL,
    position bigint NOT NULL,
    body     bytea NOT NULL,
    PRIMARY KEY (step_id, position)
);

-- The step that last emptied each table. An unfinished step whose rows went
-- with it must not go on as if they were there.
CREATE TABLE meta.tranche_truncation (
    table_name text PRIMARY KEY,
    step_id    text NOT NULL
);

-- For people: Tranche never reads it. It needs nothing of the job repository,
-- which may be in another database.
CREATE VIEW meta.tranche_rejects AS
SELECT r.epoch AS job_execution_id, s.instance_token,
       replace(s.orders, '\u0000', '\ufffd')::jsonb ->> 'job' AS job_name,
       s.step_name, c.source, r.line, r.position, r.phase, r.reason,
       encode(r.record, 'escape') AS record_text, r.record
FROM meta.tranche_reject r
JOIN meta.tranche_step s ON s.step_id = r.step_id
LEFT JOIN meta.tranche_section c ON c.step_id = r.step_id AND c.section_id = r.section_id;
