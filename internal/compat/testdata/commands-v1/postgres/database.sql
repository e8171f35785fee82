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

CREATE TABLE entries (id bigint NOT NULL, owner text, amount bigint, day date);
ALTER TABLE entries ADD PRIMARY KEY (id);
CREATE TABLE copied (id bigint, owner text, amount bigint, day date);
CREATE TABLE appended (id bigint, owner text, amount bigint, day date);
SELECT setval('batch_job_seq', 3);
SELECT setval('batch_job_execution_seq', 5);
SELECT setval('batch_step_execution_seq', 5);

INSERT INTO entries VALUES
('1', 'Zoë, no. 1', '1', '2025-01-01'),
('2', 'Zoë, no. 2', '4', '2025-01-02'),
('3', 'Zoë, no. 3', '9', '2025-01-03'),
('4', 'Zoë, no. 4', '16', '2025-01-04'),
('5', 'Zoë, no. 5', '25', '2025-01-05'),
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
('21', 'Zoë, no. 21', '441', '2025-01-21'),
('22', 'Zoë, no. 22', '484', '2025-01-22'),
('23', 'Zoë, no. 23', '529', '2025-01-23'),
('24', 'Zoë, no. 24', '576', '2025-01-24'),
('25', 'Zoë, no. 25', '625', '2025-01-25'),
('26', 'Zoë, no. 26', '676', '2025-01-26'),
('27', 'Zoë, no. 27', '729', '2025-01-27'),
('28', 'Zoë, no. 28', '784', '2025-01-28'),
('29', 'Zoë, no. 29', '841', '2025-01-29'),
('30', 'Zoë, no. 30', '900', '2025-01-30'),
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
('61', 'Zoë, no. 14', '3721', '2025-03-02'),
('62', 'Zoë, no. 15', '3844', '2025-03-03'),
('63', 'Zoë, no. 16', '3969', '2025-03-04'),
('64', 'Zoë, no. 17', '4096', '2025-03-05'),
('65', 'Zoë, no. 18', '4225', '2025-03-06'),
('66', 'Zoë, no. 19', '4356', '2025-03-07'),
('67', 'Zoë, no. 20', '4489', '2025-03-08'),
('68', 'Zoë, no. 21', '4624', '2025-03-09'),
('69', 'Zoë, no. 22', '4761', '2025-03-10'),
('70', 'Zoë, no. 23', '4900', '2025-03-11'),
('71', 'Zoë, no. 24', '5041', '2025-03-12'),
('72', 'Zoë, no. 25', '5184', '2025-03-13'),
('73', 'Zoë, no. 26', '5329', '2025-03-14'),
('74', 'Zoë, no. 27', '5476', '2025-03-15'),
('75', 'Zoë, no. 28', '5625', '2025-03-16'),
('76', 'Zoë, no. 29', '5776', '2025-03-17'),
('77', 'Zoë, no. 30', '5929', '2025-03-18'),
('78', 'Zoë, no. 31', '6084', '2025-03-19'),
('79', 'Zoë, no. 32', '6241', '2025-03-20'),
('80', 'Zoë, no. 33', '6400', '2025-03-21'),
('81', 'Zoë, no. 34', '6561', '2025-03-22'),
('82', 'Zoë, no. 35', '6724', '2025-03-23'),
('83', 'Zoë, no. 36', '6889', '2025-03-24'),
('84', 'Zoë, no. 37', '7056', '2025-03-25'),
('85', 'Zoë, no. 38', '7225', '2025-03-26'),
('86', 'Zoë, no. 39', '7396', '2025-03-27'),
('87', 'Zoë, no. 40', '7569', '2025-03-28'),
('88', 'Zoë, no. 41', '7744', '2025-03-29'),
('89', 'Zoë, no. 42', '7921', '2025-03-30'),
('90', 'Zoë, no. 43', '8100', '2025-03-31'),
('91', 'Zoë, no. 44', '8281', '2025-04-01'),
('92', 'Zoë, no. 45', '8464', '2025-04-02'),
('93', 'Zoë, no. 46', '8649', '2025-04-03'),
('94', 'Zoë, no. 0', '8836', '2025-04-04'),
('95', 'Zoë, no. 1', '9025', '2025-04-05'),
('96', 'Zoë, no. 2', '9216', '2025-04-06'),
('97', 'Zoë, no. 3', '9409', '2025-04-07'),
('98', 'Zoë, no. 4', '9604', '2025-04-08'),
('99', 'Zoë, no. 5', '9801', '2025-04-09'),
('100', 'Zoë, no. 6', '10000', '2025-04-10');

INSERT INTO copied VALUES
('1', 'Zoë, no. 1', '1', '2025-01-01'),
('2', 'Zoë, no. 2', '4', '2025-01-02'),
('3', 'Zoë, no. 3', '9', '2025-01-03'),
('4', 'Zoë, no. 4', '16', '2025-01-04'),
('5', 'Zoë, no. 5', '25', '2025-01-05'),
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
('75', 'Zoë, no. 28', '5625', '2025-03-16'),
('76', 'Zoë, no. 29', '5776', '2025-03-17'),
('77', 'Zoë, no. 30', '5929', '2025-03-18'),
('78', 'Zoë, no. 31', '6084', '2025-03-19'),
('79', 'Zoë, no. 32', '6241', '2025-03-20'),
('80', 'Zoë, no. 33', '6400', '2025-03-21');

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
('21', 'Zoë, no. 21', '441', '2025-01-21'),
('22', 'Zoë, no. 22', '484', '2025-01-22'),
('23', 'Zoë, no. 23', '529', '2025-01-23'),
('24', 'Zoë, no. 24', '576', '2025-01-24'),
('25', 'Zoë, no. 25', '625', '2025-01-25'),
('26', 'Zoë, no. 26', '676', '2025-01-26'),
('27', 'Zoë, no. 27', '729', '2025-01-27'),
('28', 'Zoë, no. 28', '784', '2025-01-28'),
('29', 'Zoë, no. 29', '841', '2025-01-29'),
('30', 'Zoë, no. 30', '900', '2025-01-30'),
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
('61', 'Zoë, no. 14', '3721', '2025-03-02'),
('62', 'Zoë, no. 15', '3844', '2025-03-03'),
('63', 'Zoë, no. 16', '3969', '2025-03-04'),
('64', 'Zoë, no. 17', '4096', '2025-03-05'),
('65', 'Zoë, no. 18', '4225', '2025-03-06'),
('66', 'Zoë, no. 19', '4356', '2025-03-07'),
('67', 'Zoë, no. 20', '4489', '2025-03-08'),
('68', 'Zoë, no. 21', '4624', '2025-03-09'),
('69', 'Zoë, no. 22', '4761', '2025-03-10'),
('70', 'Zoë, no. 23', '4900', '2025-03-11'),
('71', 'Zoë, no. 24', '5041', '2025-03-12'),
('72', 'Zoë, no. 25', '5184', '2025-03-13'),
('73', 'Zoë, no. 26', '5329', '2025-03-14'),
('74', 'Zoë, no. 27', '5476', '2025-03-15'),
('76', 'Zoë, no. 29', '5776', '2025-03-17'),
('77', 'Zoë, no. 30', '5929', '2025-03-18'),
('78', 'Zoë, no. 31', '6084', '2025-03-19'),
('79', 'Zoë, no. 32', '6241', '2025-03-20'),
('80', 'Zoë, no. 33', '6400', '2025-03-21'),
('81', 'Zoë, no. 34', '6561', '2025-03-22'),
('82', 'Zoë, no. 35', '6724', '2025-03-23'),
('83', 'Zoë, no. 36', '6889', '2025-03-24'),
('84', 'Zoë, no. 37', '7056', '2025-03-25'),
('85', 'Zoë, no. 38', '7225', '2025-03-26'),
('86', 'Zoë, no. 39', '7396', '2025-03-27'),
('87', 'Zoë, no. 40', '7569', '2025-03-28'),
('88', 'Zoë, no. 41', '7744', '2025-03-29'),
('89', 'Zoë, no. 42', '7921', '2025-03-30'),
('90', 'Zoë, no. 43', '8100', '2025-03-31'),
('91', 'Zoë, no. 44', '8281', '2025-04-01'),
('92', 'Zoë, no. 45', '8464', '2025-04-02'),
('93', 'Zoë, no. 46', '8649', '2025-04-03'),
('94', 'Zoë, no. 0', '8836', '2025-04-04'),
('96', 'Zoë, no. 2', '9216', '2025-04-06'),
('97', 'Zoë, no. 3', '9409', '2025-04-07'),
('98', 'Zoë, no. 4', '9604', '2025-04-08'),
('99', 'Zoë, no. 5', '9801', '2025-04-09'),
('100', 'Zoë, no. 6', '10000', '2025-04-10');

INSERT INTO tranche_step VALUES
('77afc7c07c74af22829e396c7a791706', 'ce3a73b1a2c117cf2997af41a55fa178', 'export', '0', '3', 'open', 'true', '20', '{"prefix":{"count":20,"digest":"355514639961825260","first_key":"cwEx","last_key":"cwIyMA=="},"carried":[{"start":30,"count":30,"digest":"1298100417343408504","first_key":"cwIzMQ==","last_key":"cwI2MA=="}]}', '{"job":"export","version":"tranche/1","params":{"from-table":"entries","out":"/tmp/data/entries.csv"},"instance":2,"retry_limit":5,"chunk_timeout_ns":60000000000}', '{"own":{".file":{"layout":{"format":"csv","columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}]},"step":"77afc7c07c74af22829e396c7a791706","path":"/tmp/data/entries.csv","temporary":"/tmp/data/.tranche-77afc7c07c74af22829e396c7a791706.3.tmp","content":{"length":650,"sum":2655749413}},".key columns":["id"]}}'),
('5d70bd61a4fdf29a50d48973c0a92769', '616eebb2a5ced4f37bed8da69b69ccbc', 'copy', '0', '5', 'open', 'true', '20', '{"prefix":{"count":20,"digest":"355514639961825260","first_key":"cwEx","last_key":"cwIyMA=="},"carried":[{"start":30,"count":30,"digest":"1298100417343408504","first_key":"cwIzMQ==","last_key":"cwI2MA=="}]}', '{"job":"copy","version":"tranche/1","params":{"from-table":"entries","mode":"append","table":"copied"},"instance":3,"retry_limit":5,"chunk_timeout_ns":60000000000}', E'{"own":{".key columns":["id"],".omitted":null,".table":{"dialect":"postgres","name":"copied","table":"\\"public\\".\\"copied\\"","mode":0,"given":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"table":16396,"ledger":"16388/16486"},"stage":"\\"tranche_stage_5d70bd61a4fdf29a50d48973c0a92769\\"","keys":"\\"tranche_keys_5d70bd61a4fdf29a50d48973c0a92769\\"","mark":"tranche_mark_5d70bd61a4fdf29a50d48973c0a92769"}}}'),
('d283b9f97777b3d8b76acf4b3c1425a0', '223f39ee16636f6462b631a5c5f612fa', 'load', '0', '1', 'done', 'true', '100', '{"prefix":{"count":100,"digest":"137730563320599217"}}', '{"job":"load","version":"tranche/1","params":{"file":"/tmp/data/input.csv","mode":"append","table":"appended"},"instance":1,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000}', E'{"own":{".input.shape":{"Options":"{\\"Format\\":\\"\\",\\"Delimiter\\":\\"\\",\\"Encoding\\":\\"\\",\\"NoHeader\\":false,\\"NoQuotes\\":false,\\"Columns\\":null,\\"Widths\\":null,\\"SkipLines\\":0,\\"NoTitles\\":false,\\"SkipFooter\\":0,\\"PadRows\\":false,\\"Trim\\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{}},".table":{"dialect":"postgres","name":"appended","table":"\\"public\\".\\"appended\\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"table":16401,"ledger":"16388/16486"},"stage":"\\"tranche_stage_d283b9f97777b3d8b76acf4b3c1425a0\\"","keys":"\\"tranche_keys_d283b9f97777b3d8b76acf4b3c1425a0\\"","mark":"tranche_mark_d283b9f97777b3d8b76acf4b3c1425a0"}}}');

INSERT INTO tranche_chunk VALUES
('77afc7c07c74af22829e396c7a791706', '3', '3', '70', '10', '983015759000052283', E'\\x73023731', E'\\x73023830', '10', '0', '0', '0', '0', '1', '0'),
('5d70bd61a4fdf29a50d48973c0a92769', '5', '3', '70', '10', '983015759000052283', E'\\x73023731', E'\\x73023830', '10', '0', '0', '0', '0', '1', '0');

INSERT INTO tranche_tally VALUES
('d283b9f97777b3d8b76acf4b3c1425a0', '1', '97', '0', '3', '0', '0', '1', '0'),
('77afc7c07c74af22829e396c7a791706', '2', '50', '0', '0', '0', '0', '5', '0'),
('5d70bd61a4fdf29a50d48973c0a92769', '4', '50', '0', '0', '0', '0', '5', '0');

INSERT INTO tranche_section VALUES
('d283b9f97777b3d8b76acf4b3c1425a0', '8889377968279860677', '/tmp/data/input.csv', E'\\x49642c4f776e65722c416d6f756e742c446179', E'\\x7b22666f726d6174223a22637376222c2264656c696d69746572223a34342c227769647468223a342c22726f775f7769647468223a347d'),
('77afc7c07c74af22829e396c7a791706', '974947023596305405', 'table entries', E'\\x69642c6f776e65722c616d6f756e742c646179', E'\\x5b7b226e616d65223a226964222c226b696e64223a22696e7465676572222c2274797065223a22626967696e74227d2c7b226e616d65223a226f776e6572222c226b696e64223a2274657874222c2274797065223a2274657874227d2c7b226e616d65223a22616d6f756e74222c226b696e64223a22696e7465676572222c2274797065223a22626967696e74227d2c7b226e616d65223a22646179222c226b696e64223a2264617465222c2274797065223a2264617465227d5d'),
('5d70bd61a4fdf29a50d48973c0a92769', '974947023596305405', 'table entries', E'\\x69642c6f776e65722c616d6f756e742c646179', E'\\x5b7b226e616d65223a226964222c226b696e64223a22696e7465676572222c2274797065223a22626967696e74227d2c7b226e616d65223a226f776e6572222c226b696e64223a2274657874222c2274797065223a2274657874227d2c7b226e616d65223a22616d6f756e74222c226b696e64223a22696e7465676572222c2274797065223a22626967696e74227d2c7b226e616d65223a22646179222c226b696e64223a2264617465222c2274797065223a2264617465227d5d');

INSERT INTO tranche_reject VALUES
('d283b9f97777b3d8b76acf4b3c1425a0', '1', '4', '8889377968279860677', '6', 'read', 'column "Amount": "unknown" is not an integer', E'\\x352c225a6fc3ab2c206e6f2e2035222c756e6b6e6f776e2c323032352d30312d3035'),
('d283b9f97777b3d8b76acf4b3c1425a0', '1', '74', '8889377968279860677', '76', 'read', 'column "Amount": "unknown" is not an integer', E'\\x37352c225a6fc3ab2c206e6f2e203238222c756e6b6e6f776e2c323032352d30332d3136'),
('d283b9f97777b3d8b76acf4b3c1425a0', '1', '94', '8889377968279860677', '96', 'read', 'column "Amount": "unknown" is not an integer', E'\\x39352c225a6fc3ab2c206e6f2e2031222c756e6b6e6f776e2c323032352d30342d3035');

INSERT INTO tranche_reject_total VALUES
('223f39ee16636f6462b631a5c5f612fa', '3');

INSERT INTO tranche_part VALUES
('77afc7c07c74af22829e396c7a791706', '30', E'\\xd3028833312c225a6fc3ab2c206e6f2e203331222c3936312c323032352d30312d33310a33323221001832222c313032340d2218322d30310a3333324300003301220438391500020c320a33341500051834222c313135361500020c330a33351500051835222c313232351500020c340a33361500050036010000391d440c350a33371500051837222c313336391500020c360a33381500051438222c3134341dcc0c370a33391500051839222c313532311500020c380a34301500044c3430222c313630302c323032352d30322d30390a'),
('77afc7c07c74af22829e396c7a791706', '40', E'\\xd0028c34312c225a6fc3ab2c206e6f2e203431222c313638312c323032352d30322d31300a34323222001832222c3137363419220c310a34331500051833222c313834391500020c320a34341500051834222c313933361500020c330a34351500050435220561050505880c340a34361500051436222c3231311d440c350a34371500041830222c3232303919650c360a34381500041431222c3233301dca0c370a34391500041832222c3234303119420c380a35301500044833222c323530302c323032352d30322d31390a'),
('77afc7c07c74af22829e396c7a791706', '50', E'\\xce028835312c225a6fc3ab2c206e6f2e2034222c323630312c323032352d30322d32300a35322e21001835222c323730341500020c310a35331500041836222c323830391500020c320a35341500041837222c323931361500020c330a35351500041838222c333032351500020c340a35361500041439222c3331331d420c350a35371500041c3130222c3332343919a60c360a35381500041c3131222c3333363419220c370a35391500051832222c333438311500020c380a36301500054833222c333630302c323032352d30332d30310a'),
('77afc7c07c74af22829e396c7a791706', '70', E'\\xd4028c37312c225a6fc3ab2c206e6f2e203234222c353034312c323032352d30332d31320a37323222001835222c3531383419220c330a37331500051836222c353332391500020c340a37341500051837222c353437361500020c350a37351500051838222c353632351500020c360a37361500051039222c35372e44000c370a3737150004143330222c35392e88000c380a3738150004143331222c36302ecc000c390a37391500041c3332222c363234311500011032300a38301500044c3333222c363430302c323032352d30332d32310a');

INSERT INTO batch_job_instance VALUES
('1', '0', 'load', '3df47db35ea95c312d6a472219a21f6b'),
('2', '0', 'export', '9a0a08343d72806c6a51479d42f86ef1'),
('3', '0', 'copy', '145a6768ea2a3542662bcff2b7866aa3');

INSERT INTO batch_job_execution VALUES
('1', '2', '1', '2026-12-25 13:05:45.20667', '2026-12-25 13:05:45.206673', '2026-12-25 13:05:45.272988', 'COMPLETED', 'COMPLETED', '', '2026-12-25 13:05:45.272989'),
('2', '2', '2', '2026-12-25 13:05:45.424823', '2026-12-25 13:05:45.424827', '2026-12-25 13:05:47.479612', 'FAILED', 'FAILED', 'the manager died, or lost touch with the repository', '2026-12-25 13:05:47.479613'),
('3', '1', '2', '2026-12-25 13:05:47.463156', '2026-12-25 13:05:47.463157', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-25 13:05:47.480986'),
('4', '2', '3', '2026-12-25 13:05:48.614683', '2026-12-25 13:05:48.614686', '2026-12-25 13:05:50.754439', 'FAILED', 'FAILED', 'the manager died, or lost touch with the repository', '2026-12-25 13:05:50.754441'),
('5', '1', '3', '2026-12-25 13:05:50.73876', '2026-12-25 13:05:50.738761', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-25 13:05:50.755307');

INSERT INTO batch_job_execution_params VALUES
('1', 'file', 'java.lang.String', '/tmp/data/input.csv', 'Y'),
('1', 'mode', 'java.lang.String', 'append', 'N'),
('1', 'table', 'java.lang.String', 'appended', 'Y'),
('2', 'from-table', 'java.lang.String', 'entries', 'Y'),
('2', 'out', 'java.lang.String', '/tmp/data/entries.csv', 'Y'),
('3', 'from-table', 'java.lang.String', 'entries', 'Y'),
('3', 'out', 'java.lang.String', '/tmp/data/entries.csv', 'Y'),
('4', 'from-table', 'java.lang.String', 'entries', 'Y'),
('4', 'mode', 'java.lang.String', 'append', 'N'),
('4', 'table', 'java.lang.String', 'copied', 'Y'),
('5', 'from-table', 'java.lang.String', 'entries', 'Y'),
('5', 'mode', 'java.lang.String', 'append', 'N'),
('5', 'table', 'java.lang.String', 'copied', 'Y');

INSERT INTO batch_step_execution VALUES
('1', '2', 'load', '1', '2026-12-25 13:05:45.226761', '2026-12-25 13:05:45.226763', '2026-12-25 13:05:45.271043', 'COMPLETED', '1', '97', '0', '97', '3', '0', '0', '0', 'COMPLETED', '', '2026-12-25 13:05:45.271044'),
('2', '4', 'export', '2', '2026-12-25 13:05:45.441892', '2026-12-25 13:05:45.441894', '2026-12-25 13:05:47.478953', 'FAILED', '5', '50', '0', '50', '0', '0', '0', '0', 'FAILED', 'the manager died, or lost touch with the repository', '2026-12-25 13:05:47.478955'),
('3', '3', 'export', '3', '2026-12-25 13:05:47.484572', '2026-12-25 13:05:47.484573', NULL, 'STARTED', '1', '10', '0', '10', '0', '0', '0', '0', 'EXECUTING', '', '2026-12-25 13:05:48.479861'),
('4', '4', 'copy', '4', '2026-12-25 13:05:48.638093', '2026-12-25 13:05:48.638095', '2026-12-25 13:05:50.754112', 'FAILED', '5', '50', '0', '50', '0', '0', '0', '0', 'FAILED', 'the manager died, or lost touch with the repository', '2026-12-25 13:05:50.754114'),
('5', '3', 'copy', '5', '2026-12-25 13:05:50.756884', '2026-12-25 13:05:50.756885', NULL, 'STARTED', '1', '10', '0', '10', '0', '0', '0', '0', 'EXECUTING', '', '2026-12-25 13:05:51.755693');

INSERT INTO batch_job_execution_context VALUES
('1', '{}', NULL),
('2', '{}', NULL),
('3', '{}', NULL),
('4', '{}', NULL),
('5', '{}', NULL);

INSERT INTO batch_step_execution_context VALUES
('1', E'{".input.shape":{"Options":"{\\"Format\\":\\"\\",\\"Delimiter\\":\\"\\",\\"Encoding\\":\\"\\",\\"NoHeader\\":false,\\"NoQuotes\\":false,\\"Columns\\":null,\\"Widths\\":null,\\"SkipLines\\":0,\\"NoTitles\\":false,\\"SkipFooter\\":0,\\"PadRows\\":false,\\"Trim\\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{}},".table":{"dialect":"postgres","name":"appended","table":"\\"public\\".\\"appended\\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"text"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"table":16401,"ledger":"16388/16486"},"stage":"\\"tranche_stage_d283b9f97777b3d8b76acf4b3c1425a0\\"","keys":"\\"tranche_keys_d283b9f97777b3d8b76acf4b3c1425a0\\"","mark":"tranche_mark_d283b9f97777b3d8b76acf4b3c1425a0"}}', NULL),
('2', '{}', NULL),
('3', '{}', NULL),
('4', '{}', NULL),
('5', '{}', NULL);

INSERT INTO tranche_execution VALUES
('3', '2', 'export', 'ce3a73b1a2c117cf2997af41a55fa178', '9a0a08343d72806c6a51479d42f86ef1', '0', '', '', '{"version":"tranche/1","params":{"from-table":"entries","out":"/tmp/data/entries.csv"},"tuning":{"chunk_size":10,"checkpoint_interval":200000000,"lease":1000000000}}', 'host:9688', '1798203949479', '', '', 'true', '{"steps":[{"name":"export","committed":60,"watermark":20,"total":100,"in_flight":4,"chunks":"oocoo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0.01,"records":0},{"seconds":0.5,"records":10}]}'),
('2', '2', 'export', 'ce3a73b1a2c117cf2997af41a55fa178', '9a0a08343d72806c6a51479d42f86ef1', '0', '', '', '{"version":"tranche/1","params":{"from-table":"entries","out":"/tmp/data/entries.csv"},"tuning":{"chunk_size":10,"checkpoint_interval":200000000,"lease":1000000000}}', 'host:9622', NULL, '', 'died', 'false', '{"steps":[{"name":"export","committed":50,"watermark":20,"total":100,"in_flight":5,"chunks":"occcoooo","first_chunk":3,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0.01,"records":0},{"seconds":0.5,"records":50}]}'),
('1', '1', 'load', '223f39ee16636f6462b631a5c5f612fa', '3df47db35ea95c312d6a472219a21f6b', '0', '733a4ab4c823f98d3bffda10a3a12170617070656e646564', '', '{"version":"tranche/1","params":{"file":"/tmp/data/input.csv","mode":"append","table":"appended"},"tuning":{"skip_limit":"3"}}', 'host:9598', NULL, '', '', 'false', '{"steps":[{"name":"load","committed":100,"watermark":100,"total":100,"in_flight":0,"chunks":"c","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0.01,"records":0},{"seconds":0.05,"records":100}]}'),
('4', '3', 'copy', '616eebb2a5ced4f37bed8da69b69ccbc', '145a6768ea2a3542662bcff2b7866aa3', '0', '', '', '{"version":"tranche/1","params":{"from-table":"entries","mode":"append","table":"copied"},"tuning":{"chunk_size":10,"checkpoint_interval":200000000,"lease":1000000000}}', 'host:9915', NULL, '', 'died', 'false', '{"steps":[{"name":"copy","committed":50,"watermark":20,"total":100,"in_flight":5,"chunks":"occcoooo","first_chunk":3,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0.01,"records":0},{"seconds":0.5,"records":50}]}'),
('5', '3', 'copy', '616eebb2a5ced4f37bed8da69b69ccbc', '145a6768ea2a3542662bcff2b7866aa3', '0', '', '', '{"version":"tranche/1","params":{"from-table":"entries","mode":"append","table":"copied"},"tuning":{"chunk_size":10,"checkpoint_interval":200000000,"lease":1000000000}}', 'host:10034', '1798203952755', '', '', 'true', '{"steps":[{"name":"copy","committed":60,"watermark":20,"total":100,"in_flight":4,"chunks":"oocoo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0.01,"records":0},{"seconds":0.5,"records":10}]}');

INSERT INTO tranche_checkpoint VALUES
('1', '1', 'final', 'COMPLETED', '100', '0', '2026-12-25 13:05:45.261279');

-- The leases have run out, whatever the clock says.
UPDATE tranche_execution SET lease_until = 1 WHERE lease_until IS NOT NULL;
