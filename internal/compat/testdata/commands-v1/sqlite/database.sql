-- Generated, with made-up data. Never edit it.
CREATE TABLE entries (id bigint PRIMARY KEY, owner text, amount bigint, day date);
CREATE TABLE copied (id bigint, owner text, amount bigint, day date);
CREATE TABLE appended (id bigint, owner text, amount bigint, day date);
CREATE TABLE tranche_schema (
    part          text NOT NULL,
    version       integer NOT NULL,
    readable_from integer NOT NULL, -- the oldest version whose programs may still use the tables
    PRIMARY KEY (part, version)
);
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
CREATE TABLE tranche_chunk (
    step_id       text NOT NULL,
    epoch         bigint NOT NULL,
    seq           bigint NOT NULL,
    position      bigint NOT NULL,
    records       bigint NOT NULL,
    digest        bigint NOT NULL,
    first_key     blob,
    last_key      blob,
    written       bigint NOT NULL,
    filtered      bigint NOT NULL,
    read_skips    bigint NOT NULL,
    process_skips bigint NOT NULL,
    write_skips   bigint NOT NULL,
    commits       bigint NOT NULL,
    rollbacks     bigint NOT NULL,
    PRIMARY KEY (step_id, epoch, seq)
);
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
CREATE TABLE tranche_section (
    step_id    text NOT NULL,
    section_id bigint NOT NULL,
    source     text NOT NULL,
    header     blob,
    format     blob,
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
    record     blob,
    PRIMARY KEY (step_id, position, epoch)
);
CREATE TABLE tranche_reject_total (
    instance_token text PRIMARY KEY,
    rejected       bigint NOT NULL
);
CREATE TABLE tranche_trouble (
    step_id  text NOT NULL,
    epoch    bigint NOT NULL,
    seq      bigint NOT NULL,
    attempts bigint NOT NULL DEFAULT 0,
    failure  text,
    PRIMARY KEY (step_id, epoch, seq)
);
CREATE TABLE tranche_parcel (
    step_id  text NOT NULL,
    epoch    bigint NOT NULL,
    position bigint NOT NULL,
    body     blob NOT NULL,
    PRIMARY KEY (step_id, epoch, position)
);
CREATE TABLE tranche_pace (
    step_id text PRIMARY KEY,
    next_at bigint NOT NULL
);
CREATE TABLE tranche_part (
    step_id  text NOT NULL,
    position bigint NOT NULL,
    body     blob NOT NULL,
    PRIMARY KEY (step_id, position)
);
CREATE TABLE tranche_truncation (
    table_name text PRIMARY KEY,
    step_id    text NOT NULL
);
CREATE VIEW tranche_rejects AS
SELECT r.epoch AS job_execution_id, s.instance_token,
       json_extract(s.orders, '$.job') AS job_name,
       s.step_name, c.source, r.line, r.position, r.phase, r.reason,
       CAST(r.record AS text) AS record_text, r.record
FROM tranche_reject r
JOIN tranche_step s ON s.step_id = r.step_id
LEFT JOIN tranche_section c ON c.step_id = r.step_id AND c.section_id = r.section_id;
CREATE TABLE batch_job_instance (
    job_instance_id integer PRIMARY KEY AUTOINCREMENT,
    version         bigint,
    job_name        varchar(100) NOT NULL,
    job_key         varchar(32) NOT NULL,
    CONSTRAINT job_inst_un UNIQUE (job_name, job_key)
);
CREATE TABLE batch_job_execution (
    job_execution_id integer PRIMARY KEY AUTOINCREMENT,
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
    step_execution_id  integer PRIMARY KEY AUTOINCREMENT,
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
CREATE VIEW tranche_progress AS
SELECT t.job_execution_id, t.job_instance_id, t.job_name, s.step_name, s.status,
       e.status IN ('STARTING', 'STARTED', 'STOPPING')
           AND coalesce(t.lease_until, 0) <= (julianday('now') - 2440587.5) * 86400000 AS manager_lost,
       json_extract(p.value, '$.committed') AS done,
       nullif(json_extract(p.value, '$.total'), 0) AS total,
       round(100.0 * json_extract(p.value, '$.committed') / nullif(json_extract(p.value, '$.total'), 0), 1) AS percent,
       json_extract(p.value, '$.watermark') AS watermark,
       json_extract(p.value, '$.in_flight') AS in_flight,
       json_extract(p.value, '$.waiting') AS waiting,
       s.write_count AS written, s.filter_count AS filtered,
       s.read_skip_count + s.process_skip_count + s.write_skip_count AS rejected,
       s.start_time, s.end_time
FROM tranche_execution t
JOIN batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
JOIN batch_step_execution s ON s.job_execution_id = t.job_execution_id
LEFT JOIN json_each(t.progress, '$.steps') p
       ON json_extract(p.value, '$.name') = s.step_name;
CREATE VIEW tranche_failures AS
SELECT t.job_execution_id, t.job_instance_id, t.job_name,
       (SELECT s.step_name FROM batch_step_execution s
        WHERE s.job_execution_id = t.job_execution_id AND s.status <> 'COMPLETED'
        ORDER BY s.step_execution_id LIMIT 1) AS step_name,
       CASE WHEN e.status <> 'FAILED' THEN 'died' WHEN t.ending = '' THEN 'failed' ELSE t.ending END AS kind,
       t.unfinished AS unresolved,
       e.exit_message AS message,
       e.start_time, e.end_time
FROM tranche_execution t
JOIN batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
WHERE e.status = 'FAILED'
   OR e.status IN ('STARTING', 'STARTED', 'STOPPING')
      AND coalesce(t.lease_until, 0) <= (julianday('now') - 2440587.5) * 86400000;
CREATE INDEX "tranche_mark_326b8b40b5c8634bb00071f9804cc08e" ON "copied" (0) WHERE 0;

INSERT INTO entries VALUES
(1, 'Zoë, no. 1', 1, '2025-01-01'),
(2, 'Zoë, no. 2', 4, '2025-01-02'),
(3, 'Zoë, no. 3', 9, '2025-01-03'),
(4, 'Zoë, no. 4', 16, '2025-01-04'),
(5, 'Zoë, no. 5', 25, '2025-01-05'),
(6, 'Zoë, no. 6', 36, '2025-01-06'),
(7, 'Zoë, no. 7', 49, '2025-01-07'),
(8, 'Zoë, no. 8', 64, '2025-01-08'),
(9, 'Zoë, no. 9', 81, '2025-01-09'),
(10, 'Zoë, no. 10', 100, '2025-01-10'),
(11, 'Zoë, no. 11', 121, '2025-01-11'),
(12, 'Zoë, no. 12', 144, '2025-01-12'),
(13, 'Zoë, no. 13', 169, '2025-01-13'),
(14, 'Zoë, no. 14', 196, '2025-01-14'),
(15, 'Zoë, no. 15', 225, '2025-01-15'),
(16, 'Zoë, no. 16', 256, '2025-01-16'),
(17, 'Zoë, no. 17', 289, '2025-01-17'),
(18, 'Zoë, no. 18', 324, '2025-01-18'),
(19, 'Zoë, no. 19', 361, '2025-01-19'),
(20, 'Zoë, no. 20', 400, '2025-01-20'),
(21, 'Zoë, no. 21', 441, '2025-01-21'),
(22, 'Zoë, no. 22', 484, '2025-01-22'),
(23, 'Zoë, no. 23', 529, '2025-01-23'),
(24, 'Zoë, no. 24', 576, '2025-01-24'),
(25, 'Zoë, no. 25', 625, '2025-01-25'),
(26, 'Zoë, no. 26', 676, '2025-01-26'),
(27, 'Zoë, no. 27', 729, '2025-01-27'),
(28, 'Zoë, no. 28', 784, '2025-01-28'),
(29, 'Zoë, no. 29', 841, '2025-01-29'),
(30, 'Zoë, no. 30', 900, '2025-01-30'),
(31, 'Zoë, no. 31', 961, '2025-01-31'),
(32, 'Zoë, no. 32', 1024, '2025-02-01'),
(33, 'Zoë, no. 33', 1089, '2025-02-02'),
(34, 'Zoë, no. 34', 1156, '2025-02-03'),
(35, 'Zoë, no. 35', 1225, '2025-02-04'),
(36, 'Zoë, no. 36', 1296, '2025-02-05'),
(37, 'Zoë, no. 37', 1369, '2025-02-06'),
(38, 'Zoë, no. 38', 1444, '2025-02-07'),
(39, 'Zoë, no. 39', 1521, '2025-02-08'),
(40, 'Zoë, no. 40', 1600, '2025-02-09'),
(41, 'Zoë, no. 41', 1681, '2025-02-10'),
(42, 'Zoë, no. 42', 1764, '2025-02-11'),
(43, 'Zoë, no. 43', 1849, '2025-02-12'),
(44, 'Zoë, no. 44', 1936, '2025-02-13'),
(45, 'Zoë, no. 45', 2025, '2025-02-14'),
(46, 'Zoë, no. 46', 2116, '2025-02-15'),
(47, 'Zoë, no. 0', 2209, '2025-02-16'),
(48, 'Zoë, no. 1', 2304, '2025-02-17'),
(49, 'Zoë, no. 2', 2401, '2025-02-18'),
(50, 'Zoë, no. 3', 2500, '2025-02-19'),
(51, 'Zoë, no. 4', 2601, '2025-02-20'),
(52, 'Zoë, no. 5', 2704, '2025-02-21'),
(53, 'Zoë, no. 6', 2809, '2025-02-22'),
(54, 'Zoë, no. 7', 2916, '2025-02-23'),
(55, 'Zoë, no. 8', 3025, '2025-02-24'),
(56, 'Zoë, no. 9', 3136, '2025-02-25'),
(57, 'Zoë, no. 10', 3249, '2025-02-26'),
(58, 'Zoë, no. 11', 3364, '2025-02-27'),
(59, 'Zoë, no. 12', 3481, '2025-02-28'),
(60, 'Zoë, no. 13', 3600, '2025-03-01'),
(61, 'Zoë, no. 14', 3721, '2025-03-02'),
(62, 'Zoë, no. 15', 3844, '2025-03-03'),
(63, 'Zoë, no. 16', 3969, '2025-03-04'),
(64, 'Zoë, no. 17', 4096, '2025-03-05'),
(65, 'Zoë, no. 18', 4225, '2025-03-06'),
(66, 'Zoë, no. 19', 4356, '2025-03-07'),
(67, 'Zoë, no. 20', 4489, '2025-03-08'),
(68, 'Zoë, no. 21', 4624, '2025-03-09'),
(69, 'Zoë, no. 22', 4761, '2025-03-10'),
(70, 'Zoë, no. 23', 4900, '2025-03-11'),
(71, 'Zoë, no. 24', 5041, '2025-03-12'),
(72, 'Zoë, no. 25', 5184, '2025-03-13'),
(73, 'Zoë, no. 26', 5329, '2025-03-14'),
(74, 'Zoë, no. 27', 5476, '2025-03-15'),
(75, 'Zoë, no. 28', 5625, '2025-03-16'),
(76, 'Zoë, no. 29', 5776, '2025-03-17'),
(77, 'Zoë, no. 30', 5929, '2025-03-18'),
(78, 'Zoë, no. 31', 6084, '2025-03-19'),
(79, 'Zoë, no. 32', 6241, '2025-03-20'),
(80, 'Zoë, no. 33', 6400, '2025-03-21'),
(81, 'Zoë, no. 34', 6561, '2025-03-22'),
(82, 'Zoë, no. 35', 6724, '2025-03-23'),
(83, 'Zoë, no. 36', 6889, '2025-03-24'),
(84, 'Zoë, no. 37', 7056, '2025-03-25'),
(85, 'Zoë, no. 38', 7225, '2025-03-26'),
(86, 'Zoë, no. 39', 7396, '2025-03-27'),
(87, 'Zoë, no. 40', 7569, '2025-03-28'),
(88, 'Zoë, no. 41', 7744, '2025-03-29'),
(89, 'Zoë, no. 42', 7921, '2025-03-30'),
(90, 'Zoë, no. 43', 8100, '2025-03-31'),
(91, 'Zoë, no. 44', 8281, '2025-04-01'),
(92, 'Zoë, no. 45', 8464, '2025-04-02'),
(93, 'Zoë, no. 46', 8649, '2025-04-03'),
(94, 'Zoë, no. 0', 8836, '2025-04-04'),
(95, 'Zoë, no. 1', 9025, '2025-04-05'),
(96, 'Zoë, no. 2', 9216, '2025-04-06'),
(97, 'Zoë, no. 3', 9409, '2025-04-07'),
(98, 'Zoë, no. 4', 9604, '2025-04-08'),
(99, 'Zoë, no. 5', 9801, '2025-04-09'),
(100, 'Zoë, no. 6', 10000, '2025-04-10');

INSERT INTO copied VALUES
(1, 'Zoë, no. 1', 1, '2025-01-01'),
(2, 'Zoë, no. 2', 4, '2025-01-02'),
(3, 'Zoë, no. 3', 9, '2025-01-03'),
(4, 'Zoë, no. 4', 16, '2025-01-04'),
(5, 'Zoë, no. 5', 25, '2025-01-05'),
(6, 'Zoë, no. 6', 36, '2025-01-06'),
(7, 'Zoë, no. 7', 49, '2025-01-07'),
(8, 'Zoë, no. 8', 64, '2025-01-08'),
(9, 'Zoë, no. 9', 81, '2025-01-09'),
(10, 'Zoë, no. 10', 100, '2025-01-10'),
(11, 'Zoë, no. 11', 121, '2025-01-11'),
(12, 'Zoë, no. 12', 144, '2025-01-12'),
(13, 'Zoë, no. 13', 169, '2025-01-13'),
(14, 'Zoë, no. 14', 196, '2025-01-14'),
(15, 'Zoë, no. 15', 225, '2025-01-15'),
(16, 'Zoë, no. 16', 256, '2025-01-16'),
(17, 'Zoë, no. 17', 289, '2025-01-17'),
(18, 'Zoë, no. 18', 324, '2025-01-18'),
(19, 'Zoë, no. 19', 361, '2025-01-19'),
(20, 'Zoë, no. 20', 400, '2025-01-20'),
(31, 'Zoë, no. 31', 961, '2025-01-31'),
(32, 'Zoë, no. 32', 1024, '2025-02-01'),
(33, 'Zoë, no. 33', 1089, '2025-02-02'),
(34, 'Zoë, no. 34', 1156, '2025-02-03'),
(35, 'Zoë, no. 35', 1225, '2025-02-04'),
(36, 'Zoë, no. 36', 1296, '2025-02-05'),
(37, 'Zoë, no. 37', 1369, '2025-02-06'),
(38, 'Zoë, no. 38', 1444, '2025-02-07'),
(39, 'Zoë, no. 39', 1521, '2025-02-08'),
(40, 'Zoë, no. 40', 1600, '2025-02-09'),
(41, 'Zoë, no. 41', 1681, '2025-02-10'),
(42, 'Zoë, no. 42', 1764, '2025-02-11'),
(43, 'Zoë, no. 43', 1849, '2025-02-12'),
(44, 'Zoë, no. 44', 1936, '2025-02-13'),
(45, 'Zoë, no. 45', 2025, '2025-02-14'),
(46, 'Zoë, no. 46', 2116, '2025-02-15'),
(47, 'Zoë, no. 0', 2209, '2025-02-16'),
(48, 'Zoë, no. 1', 2304, '2025-02-17'),
(49, 'Zoë, no. 2', 2401, '2025-02-18'),
(50, 'Zoë, no. 3', 2500, '2025-02-19'),
(51, 'Zoë, no. 4', 2601, '2025-02-20'),
(52, 'Zoë, no. 5', 2704, '2025-02-21'),
(53, 'Zoë, no. 6', 2809, '2025-02-22'),
(54, 'Zoë, no. 7', 2916, '2025-02-23'),
(55, 'Zoë, no. 8', 3025, '2025-02-24'),
(56, 'Zoë, no. 9', 3136, '2025-02-25'),
(57, 'Zoë, no. 10', 3249, '2025-02-26'),
(58, 'Zoë, no. 11', 3364, '2025-02-27'),
(59, 'Zoë, no. 12', 3481, '2025-02-28'),
(60, 'Zoë, no. 13', 3600, '2025-03-01'),
(71, 'Zoë, no. 24', 5041, '2025-03-12'),
(72, 'Zoë, no. 25', 5184, '2025-03-13'),
(73, 'Zoë, no. 26', 5329, '2025-03-14'),
(74, 'Zoë, no. 27', 5476, '2025-03-15'),
(75, 'Zoë, no. 28', 5625, '2025-03-16'),
(76, 'Zoë, no. 29', 5776, '2025-03-17'),
(77, 'Zoë, no. 30', 5929, '2025-03-18'),
(78, 'Zoë, no. 31', 6084, '2025-03-19'),
(79, 'Zoë, no. 32', 6241, '2025-03-20'),
(80, 'Zoë, no. 33', 6400, '2025-03-21');

INSERT INTO appended VALUES
(1, 'Zoë, no. 1', 1, '2025-01-01'),
(2, 'Zoë, no. 2', 4, '2025-01-02'),
(3, 'Zoë, no. 3', 9, '2025-01-03'),
(4, 'Zoë, no. 4', 16, '2025-01-04'),
(6, 'Zoë, no. 6', 36, '2025-01-06'),
(7, 'Zoë, no. 7', 49, '2025-01-07'),
(8, 'Zoë, no. 8', 64, '2025-01-08'),
(9, 'Zoë, no. 9', 81, '2025-01-09'),
(10, 'Zoë, no. 10', 100, '2025-01-10'),
(11, 'Zoë, no. 11', 121, '2025-01-11'),
(12, 'Zoë, no. 12', 144, '2025-01-12'),
(13, 'Zoë, no. 13', 169, '2025-01-13'),
(14, 'Zoë, no. 14', 196, '2025-01-14'),
(15, 'Zoë, no. 15', 225, '2025-01-15'),
(16, 'Zoë, no. 16', 256, '2025-01-16'),
(17, 'Zoë, no. 17', 289, '2025-01-17'),
(18, 'Zoë, no. 18', 324, '2025-01-18'),
(19, 'Zoë, no. 19', 361, '2025-01-19'),
(20, 'Zoë, no. 20', 400, '2025-01-20'),
(21, 'Zoë, no. 21', 441, '2025-01-21'),
(22, 'Zoë, no. 22', 484, '2025-01-22'),
(23, 'Zoë, no. 23', 529, '2025-01-23'),
(24, 'Zoë, no. 24', 576, '2025-01-24'),
(25, 'Zoë, no. 25', 625, '2025-01-25'),
(26, 'Zoë, no. 26', 676, '2025-01-26'),
(27, 'Zoë, no. 27', 729, '2025-01-27'),
(28, 'Zoë, no. 28', 784, '2025-01-28'),
(29, 'Zoë, no. 29', 841, '2025-01-29'),
(30, 'Zoë, no. 30', 900, '2025-01-30'),
(31, 'Zoë, no. 31', 961, '2025-01-31'),
(32, 'Zoë, no. 32', 1024, '2025-02-01'),
(33, 'Zoë, no. 33', 1089, '2025-02-02'),
(34, 'Zoë, no. 34', 1156, '2025-02-03'),
(35, 'Zoë, no. 35', 1225, '2025-02-04'),
(36, 'Zoë, no. 36', 1296, '2025-02-05'),
(37, 'Zoë, no. 37', 1369, '2025-02-06'),
(38, 'Zoë, no. 38', 1444, '2025-02-07'),
(39, 'Zoë, no. 39', 1521, '2025-02-08'),
(40, 'Zoë, no. 40', 1600, '2025-02-09'),
(41, 'Zoë, no. 41', 1681, '2025-02-10'),
(42, 'Zoë, no. 42', 1764, '2025-02-11'),
(43, 'Zoë, no. 43', 1849, '2025-02-12'),
(44, 'Zoë, no. 44', 1936, '2025-02-13'),
(45, 'Zoë, no. 45', 2025, '2025-02-14'),
(46, 'Zoë, no. 46', 2116, '2025-02-15'),
(47, 'Zoë, no. 0', 2209, '2025-02-16'),
(48, 'Zoë, no. 1', 2304, '2025-02-17'),
(49, 'Zoë, no. 2', 2401, '2025-02-18'),
(50, 'Zoë, no. 3', 2500, '2025-02-19'),
(51, 'Zoë, no. 4', 2601, '2025-02-20'),
(52, 'Zoë, no. 5', 2704, '2025-02-21'),
(53, 'Zoë, no. 6', 2809, '2025-02-22'),
(54, 'Zoë, no. 7', 2916, '2025-02-23'),
(55, 'Zoë, no. 8', 3025, '2025-02-24'),
(56, 'Zoë, no. 9', 3136, '2025-02-25'),
(57, 'Zoë, no. 10', 3249, '2025-02-26'),
(58, 'Zoë, no. 11', 3364, '2025-02-27'),
(59, 'Zoë, no. 12', 3481, '2025-02-28'),
(60, 'Zoë, no. 13', 3600, '2025-03-01'),
(61, 'Zoë, no. 14', 3721, '2025-03-02'),
(62, 'Zoë, no. 15', 3844, '2025-03-03'),
(63, 'Zoë, no. 16', 3969, '2025-03-04'),
(64, 'Zoë, no. 17', 4096, '2025-03-05'),
(65, 'Zoë, no. 18', 4225, '2025-03-06'),
(66, 'Zoë, no. 19', 4356, '2025-03-07'),
(67, 'Zoë, no. 20', 4489, '2025-03-08'),
(68, 'Zoë, no. 21', 4624, '2025-03-09'),
(69, 'Zoë, no. 22', 4761, '2025-03-10'),
(70, 'Zoë, no. 23', 4900, '2025-03-11'),
(71, 'Zoë, no. 24', 5041, '2025-03-12'),
(72, 'Zoë, no. 25', 5184, '2025-03-13'),
(73, 'Zoë, no. 26', 5329, '2025-03-14'),
(74, 'Zoë, no. 27', 5476, '2025-03-15'),
(76, 'Zoë, no. 29', 5776, '2025-03-17'),
(77, 'Zoë, no. 30', 5929, '2025-03-18'),
(78, 'Zoë, no. 31', 6084, '2025-03-19'),
(79, 'Zoë, no. 32', 6241, '2025-03-20'),
(80, 'Zoë, no. 33', 6400, '2025-03-21'),
(81, 'Zoë, no. 34', 6561, '2025-03-22'),
(82, 'Zoë, no. 35', 6724, '2025-03-23'),
(83, 'Zoë, no. 36', 6889, '2025-03-24'),
(84, 'Zoë, no. 37', 7056, '2025-03-25'),
(85, 'Zoë, no. 38', 7225, '2025-03-26'),
(86, 'Zoë, no. 39', 7396, '2025-03-27'),
(87, 'Zoë, no. 40', 7569, '2025-03-28'),
(88, 'Zoë, no. 41', 7744, '2025-03-29'),
(89, 'Zoë, no. 42', 7921, '2025-03-30'),
(90, 'Zoë, no. 43', 8100, '2025-03-31'),
(91, 'Zoë, no. 44', 8281, '2025-04-01'),
(92, 'Zoë, no. 45', 8464, '2025-04-02'),
(93, 'Zoë, no. 46', 8649, '2025-04-03'),
(94, 'Zoë, no. 0', 8836, '2025-04-04'),
(96, 'Zoë, no. 2', 9216, '2025-04-06'),
(97, 'Zoë, no. 3', 9409, '2025-04-07'),
(98, 'Zoë, no. 4', 9604, '2025-04-08'),
(99, 'Zoë, no. 5', 9801, '2025-04-09'),
(100, 'Zoë, no. 6', 10000, '2025-04-10');

INSERT INTO tranche_schema VALUES
('ledger', 1, 1),
('spring', 1, 1),
('repository', 1, 1);

INSERT INTO tranche_step VALUES
('39bee236d25bc639baebf419483a1131', '73a5121f408886c3dda6b16e395e52d8', 'load', 0, 1, 'done', 1, 100, '{"prefix":{"count":100,"digest":"137730563320599217"}}', '{"job":"load","version":"tranche/1","params":{"file":"/tmp/data/input.csv","mode":"append","table":"appended"},"instance":1,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000}', '{"own":{".input.shape":{"Options":"{\"Format\":\"\",\"Delimiter\":\"\",\"Encoding\":\"\",\"NoHeader\":false,\"NoQuotes\":false,\"Columns\":null,\"Widths\":null,\"SkipLines\":0,\"NoTitles\":false,\"SkipFooter\":0,\"PadRows\":false,\"Trim\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{}},".table":{"dialect":"sqlite","name":"appended","table":"\"appended\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"marked":true},"stage":"\"tranche_stage_39bee236d25bc639baebf419483a1131\"","keys":"\"tranche_keys_39bee236d25bc639baebf419483a1131\"","mark":"tranche_mark_39bee236d25bc639baebf419483a1131","rehearse":true}}}'),
('8d246ed4d19ebc1185e15bfcf16c6e68', '3b02fd35159d43a007a0f1495dae4149', 'export', 0, 3, 'open', 1, 20, '{"prefix":{"count":20,"digest":"355514639961825260","first_key":"aQgAAAAAAAAAAQ==","last_key":"aQgAAAAAAAAAFA=="},"carried":[{"start":30,"count":30,"digest":"1298100417343408504","first_key":"aQgAAAAAAAAAHw==","last_key":"aQgAAAAAAAAAPA=="}]}', '{"job":"export","version":"tranche/1","params":{"from-table":"entries","out":"/tmp/data/entries.csv"},"instance":2,"retry_limit":5,"chunk_timeout_ns":60000000000}', '{"own":{".file":{"layout":{"format":"csv","columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}]},"step":"8d246ed4d19ebc1185e15bfcf16c6e68","path":"/tmp/data/entries.csv","temporary":"/tmp/data/.tranche-8d246ed4d19ebc1185e15bfcf16c6e68.3.tmp","content":{"length":650,"sum":2655749413}},".key columns":["id"]}}'),
('326b8b40b5c8634bb00071f9804cc08e', '65bfbd294435f78243e24d1477eccf85', 'copy', 0, 5, 'open', 1, 20, '{"prefix":{"count":20,"digest":"355514639961825260","first_key":"aQgAAAAAAAAAAQ==","last_key":"aQgAAAAAAAAAFA=="},"carried":[{"start":30,"count":30,"digest":"1298100417343408504","first_key":"aQgAAAAAAAAAHw==","last_key":"aQgAAAAAAAAAPA=="}]}', '{"job":"copy","version":"tranche/1","params":{"from-table":"entries","mode":"append","table":"copied"},"instance":3,"retry_limit":5,"chunk_timeout_ns":60000000000}', '{"own":{".key columns":["id"],".omitted":null,".table":{"dialect":"sqlite","name":"copied","table":"\"copied\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"marked":true},"stage":"\"tranche_stage_326b8b40b5c8634bb00071f9804cc08e\"","keys":"\"tranche_keys_326b8b40b5c8634bb00071f9804cc08e\"","mark":"tranche_mark_326b8b40b5c8634bb00071f9804cc08e","rehearse":true}}}');

INSERT INTO tranche_chunk VALUES
('8d246ed4d19ebc1185e15bfcf16c6e68', 3, 3, 70, 10, 983015759000052283, X'69080000000000000047', X'69080000000000000050', 10, 0, 0, 0, 0, 1, 0),
('326b8b40b5c8634bb00071f9804cc08e', 5, 3, 70, 10, 983015759000052283, X'69080000000000000047', X'69080000000000000050', 10, 0, 0, 0, 0, 1, 0);

INSERT INTO tranche_tally VALUES
('39bee236d25bc639baebf419483a1131', 1, 97, 0, 3, 0, 0, 1, 0),
('8d246ed4d19ebc1185e15bfcf16c6e68', 2, 50, 0, 0, 0, 0, 5, 0),
('326b8b40b5c8634bb00071f9804cc08e', 4, 50, 0, 0, 0, 0, 5, 0);

INSERT INTO tranche_section VALUES
('39bee236d25bc639baebf419483a1131', 8889377968279860677, '/tmp/data/input.csv', X'49642C4F776E65722C416D6F756E742C446179', X'7B22666F726D6174223A22637376222C2264656C696D69746572223A34342C227769647468223A342C22726F775F7769647468223A347D'),
('8d246ed4d19ebc1185e15bfcf16c6e68', 5561790637309451163, 'table entries', X'69642C6F776E65722C616D6F756E742C646179', X'5B7B226E616D65223A226964222C226B696E64223A22696E7465676572227D2C7B226E616D65223A226F776E6572222C226B696E64223A2274657874227D2C7B226E616D65223A22616D6F756E74222C226B696E64223A22696E7465676572227D2C7B226E616D65223A22646179222C226B696E64223A2264617465227D5D'),
('326b8b40b5c8634bb00071f9804cc08e', 5561790637309451163, 'table entries', X'69642C6F776E65722C616D6F756E742C646179', X'5B7B226E616D65223A226964222C226B696E64223A22696E7465676572227D2C7B226E616D65223A226F776E6572222C226B696E64223A2274657874227D2C7B226E616D65223A22616D6F756E74222C226B696E64223A22696E7465676572227D2C7B226E616D65223A22646179222C226B696E64223A2264617465227D5D');

INSERT INTO tranche_reject VALUES
('39bee236d25bc639baebf419483a1131', 1, 4, 8889377968279860677, 6, 'read', 'column "Amount": "unknown" is not an integer', X'352C225A6FC3AB2C206E6F2E2035222C756E6B6E6F776E2C323032352D30312D3035'),
('39bee236d25bc639baebf419483a1131', 1, 74, 8889377968279860677, 76, 'read', 'column "Amount": "unknown" is not an integer', X'37352C225A6FC3AB2C206E6F2E203238222C756E6B6E6F776E2C323032352D30332D3136'),
('39bee236d25bc639baebf419483a1131', 1, 94, 8889377968279860677, 96, 'read', 'column "Amount": "unknown" is not an integer', X'39352C225A6FC3AB2C206E6F2E2031222C756E6B6E6F776E2C323032352D30342D3035');

INSERT INTO tranche_reject_total VALUES
('73a5121f408886c3dda6b16e395e52d8', 3);

INSERT INTO tranche_part VALUES
('8d246ed4d19ebc1185e15bfcf16c6e68', 30, X'D3028833312C225A6FC3AB2C206E6F2E203331222C3936312C323032352D30312D33310A33323221001832222C313032340D2218322D30310A3333324300003301220438391500020C320A33341500051834222C313135361500020C330A33351500051835222C313232351500020C340A33361500050036010000391D440C350A33371500051837222C313336391500020C360A33381500051438222C3134341DCC0C370A33391500051839222C313532311500020C380A34301500044C3430222C313630302C323032352D30322D30390A'),
('8d246ed4d19ebc1185e15bfcf16c6e68', 40, X'D0028C34312C225A6FC3AB2C206E6F2E203431222C313638312C323032352D30322D31300A34323222001832222C3137363419220C310A34331500051833222C313834391500020C320A34341500051834222C313933361500020C330A34351500050435220561050505880C340A34361500051436222C3231311D440C350A34371500041830222C3232303919650C360A34381500041431222C3233301DCA0C370A34391500041832222C3234303119420C380A35301500044833222C323530302C323032352D30322D31390A'),
('8d246ed4d19ebc1185e15bfcf16c6e68', 50, X'CE028835312C225A6FC3AB2C206E6F2E2034222C323630312C323032352D30322D32300A35322E21001835222C323730341500020C310A35331500041836222C323830391500020C320A35341500041837222C323931361500020C330A35351500041838222C333032351500020C340A35361500041439222C3331331D420C350A35371500041C3130222C3332343919A60C360A35381500041C3131222C3333363419220C370A35391500051832222C333438311500020C380A36301500054833222C333630302C323032352D30332D30310A'),
('8d246ed4d19ebc1185e15bfcf16c6e68', 70, X'D4028C37312C225A6FC3AB2C206E6F2E203234222C353034312C323032352D30332D31320A37323222001835222C3531383419220C330A37331500051836222C353332391500020C340A37341500051837222C353437361500020C350A37351500051838222C353632351500020C360A37361500051039222C35372E44000C370A3737150004143330222C35392E88000C380A3738150004143331222C36302ECC000C390A37391500041C3332222C363234311500011032300A38301500044C3333222C363430302C323032352D30332D32310A');

INSERT INTO batch_job_instance VALUES
(1, 0, 'load', '3df47db35ea95c312d6a472219a21f6b'),
(2, 0, 'export', '9a0a08343d72806c6a51479d42f86ef1'),
(3, 0, 'copy', '145a6768ea2a3542662bcff2b7866aa3');

INSERT INTO batch_job_execution VALUES
(1, 2, 1, '2026-12-25 13:05:52.060', '2026-12-25 13:05:52.060', '2026-12-25 13:05:52.079', 'COMPLETED', 'COMPLETED', '', '2026-12-25 13:05:52.079'),
(2, 2, 2, '2026-12-25 13:05:52.136', '2026-12-25 13:05:52.136', '2026-12-25 13:05:54.261', 'FAILED', 'FAILED', 'the manager died, or lost touch with the repository', '2026-12-25 13:05:54.261'),
(3, 1, 2, '2026-12-25 13:05:54.252', '2026-12-25 13:05:54.252', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-25 13:05:54.262'),
(4, 2, 3, '2026-12-25 13:05:55.426', '2026-12-25 13:05:55.426', '2026-12-25 13:05:57.357', 'FAILED', 'FAILED', 'the manager died, or lost touch with the repository', '2026-12-25 13:05:57.357'),
(5, 1, 3, '2026-12-25 13:05:57.347', '2026-12-25 13:05:57.347', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-25 13:05:57.357');

INSERT INTO batch_job_execution_params VALUES
(1, 'file', 'java.lang.String', '/tmp/data/input.csv', 'Y'),
(1, 'mode', 'java.lang.String', 'append', 'N'),
(1, 'table', 'java.lang.String', 'appended', 'Y'),
(2, 'from-table', 'java.lang.String', 'entries', 'Y'),
(2, 'out', 'java.lang.String', '/tmp/data/entries.csv', 'Y'),
(3, 'from-table', 'java.lang.String', 'entries', 'Y'),
(3, 'out', 'java.lang.String', '/tmp/data/entries.csv', 'Y'),
(4, 'from-table', 'java.lang.String', 'entries', 'Y'),
(4, 'mode', 'java.lang.String', 'append', 'N'),
(4, 'table', 'java.lang.String', 'copied', 'Y'),
(5, 'from-table', 'java.lang.String', 'entries', 'Y'),
(5, 'mode', 'java.lang.String', 'append', 'N'),
(5, 'table', 'java.lang.String', 'copied', 'Y');

INSERT INTO batch_step_execution VALUES
(1, 2, 'load', 1, '2026-12-25 13:05:52.065', '2026-12-25 13:05:52.065', '2026-12-25 13:05:52.078', 'COMPLETED', 1, 97, 0, 97, 3, 0, 0, 0, 'COMPLETED', '', '2026-12-25 13:05:52.078'),
(2, 4, 'export', 2, '2026-12-25 13:05:52.155', '2026-12-25 13:05:52.155', '2026-12-25 13:05:54.261', 'FAILED', 5, 50, 0, 50, 0, 0, 0, 0, 'FAILED', 'the manager died, or lost touch with the repository', '2026-12-25 13:05:54.261'),
(3, 2, 'export', 3, '2026-12-25 13:05:54.264', '2026-12-25 13:05:54.264', NULL, 'STARTED', 1, 10, 0, 10, 0, 0, 0, 0, 'EXECUTING', '', '2026-12-25 13:05:55.010'),
(4, 3, 'copy', 4, '2026-12-25 13:05:55.447', '2026-12-25 13:05:55.447', '2026-12-25 13:05:57.357', 'FAILED', 5, 50, 0, 50, 0, 0, 0, 0, 'FAILED', 'the manager died, or lost touch with the repository', '2026-12-25 13:05:57.357'),
(5, 3, 'copy', 5, '2026-12-25 13:05:57.525', '2026-12-25 13:05:57.525', NULL, 'STARTED', 1, 10, 0, 10, 0, 0, 0, 0, 'EXECUTING', '', '2026-12-25 13:05:58.361');

INSERT INTO batch_job_execution_context VALUES
(1, '{}', NULL),
(2, '{}', NULL),
(3, '{}', NULL),
(4, '{}', NULL),
(5, '{}', NULL);

INSERT INTO batch_step_execution_context VALUES
(1, '{".input.shape":{"Options":"{\"Format\":\"\",\"Delimiter\":\"\",\"Encoding\":\"\",\"NoHeader\":false,\"NoQuotes\":false,\"Columns\":null,\"Widths\":null,\"SkipLines\":0,\"NoTitles\":false,\"SkipFooter\":0,\"PadRows\":false,\"Trim\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{}},".table":{"dialect":"sqlite","name":"appended","table":"\"appended\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"marked":true},"stage":"\"tranche_stage_39bee236d25bc639baebf419483a1131\"","keys":"\"tranche_keys_39bee236d25bc639baebf419483a1131\"","mark":"tranche_mark_39bee236d25bc639baebf419483a1131","rehearse":true}}', NULL),
(2, '{}', NULL),
(3, '{}', NULL),
(4, '{}', NULL),
(5, '{}', NULL);

INSERT INTO tranche_execution VALUES
(1, 1, 'load', '73a5121f408886c3dda6b16e395e52d8', '3df47db35ea95c312d6a472219a21f6b', 0, '733a4ab4c823f98d3bffda10a3a12170617070656e646564', '', '{"version":"tranche/1","params":{"file":"/tmp/data/input.csv","mode":"append","table":"appended"},"tuning":{"skip_limit":"3"}}', 'host:10124', NULL, '', '', 0, '{"steps":[{"name":"load","committed":100,"watermark":100,"total":100,"in_flight":0,"chunks":"c","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.02,"records":100}]}'),
(2, 2, 'export', '3b02fd35159d43a007a0f1495dae4149', '9a0a08343d72806c6a51479d42f86ef1', 0, '', '', '{"version":"tranche/1","params":{"from-table":"entries","out":"/tmp/data/entries.csv"},"tuning":{"chunk_size":10,"checkpoint_interval":200000000,"lease":1000000000}}', 'host:10133', NULL, '', 'died', 0, '{"steps":[{"name":"export","committed":50,"watermark":20,"total":100,"in_flight":5,"chunks":"occcoooo","first_chunk":3,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0.01,"records":0},{"seconds":0.5,"records":50}]}'),
(3, 2, 'export', '3b02fd35159d43a007a0f1495dae4149', '9a0a08343d72806c6a51479d42f86ef1', 0, '', '', '{"version":"tranche/1","params":{"from-table":"entries","out":"/tmp/data/entries.csv"},"tuning":{"chunk_size":10,"checkpoint_interval":200000000,"lease":1000000000}}', 'host:10163', 1798203956010, '', '', 1, '{"steps":[{"name":"export","committed":60,"watermark":20,"total":100,"in_flight":4,"chunks":"oocoo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.5,"records":10}]}'),
(4, 3, 'copy', '65bfbd294435f78243e24d1477eccf85', '145a6768ea2a3542662bcff2b7866aa3', 0, '', '', '{"version":"tranche/1","params":{"from-table":"entries","mode":"append","table":"copied"},"tuning":{"chunk_size":10,"checkpoint_interval":200000000,"lease":1000000000}}', 'host:10258', NULL, '', 'died', 0, '{"steps":[{"name":"copy","committed":50,"watermark":20,"total":100,"in_flight":5,"chunks":"occcoooo","first_chunk":3,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0.01,"records":0},{"seconds":0.5,"records":50}]}'),
(5, 3, 'copy', '65bfbd294435f78243e24d1477eccf85', '145a6768ea2a3542662bcff2b7866aa3', 0, '', '', '{"version":"tranche/1","params":{"from-table":"entries","mode":"append","table":"copied"},"tuning":{"chunk_size":10,"checkpoint_interval":200000000,"lease":1000000000}}', 'host:10293', 1798203959360, '', '', 1, '{"steps":[{"name":"copy","committed":60,"watermark":20,"total":100,"in_flight":4,"chunks":"oocoo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0.01,"records":0},{"seconds":0.5,"records":10}]}');

INSERT INTO tranche_checkpoint VALUES
(1, 1, 'final', 'COMPLETED', 100, 0, '2026-12-25 13:05:52.075');

-- The leases have run out, whatever the clock says.
UPDATE tranche_execution SET lease_until = 1 WHERE lease_until IS NOT NULL;
