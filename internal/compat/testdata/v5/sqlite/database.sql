-- Generated, with made-up data. Never edit it.
CREATE TABLE appended (id bigint, owner text, amount bigint, day date);
CREATE TABLE upserted (id bigint, owner text PRIMARY KEY, amount bigint, day date);
CREATE TABLE swapped (id bigint, owner text, amount bigint, day date);
CREATE TABLE numbers (id bigint PRIMARY KEY);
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
    rollbacks     bigint NOT NULL, vacant bigint NOT NULL DEFAULT 0,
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
    lease_until    bigint NOT NULL, rows_before BIGINT, left_rows boolean NOT NULL DEFAULT false,   -- Unix milliseconds
    PRIMARY KEY (step_id, member)
);
CREATE INDEX tranche_writer_table ON tranche_writer (table_name);
CREATE TABLE tranche_rows_seen (
    step_id text PRIMARY KEY
);
CREATE TABLE tranche_instance (
    instance_token text PRIMARY KEY,
    serial         bigint NOT NULL
);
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
    end_position  bigint, stamp text NOT NULL DEFAULT '', head bigint NOT NULL DEFAULT 0, records text, vacated boolean NOT NULL DEFAULT false, archived_as text NOT NULL DEFAULT '', archived_size bigint NOT NULL DEFAULT 0, kept text NOT NULL DEFAULT '', table_id text NOT NULL DEFAULT '',           -- and end
    PRIMARY KEY (step_id, path_hash, digest)
);
CREATE INDEX tranche_file_digest ON tranche_file (digest);
CREATE INDEX tranche_file_table ON tranche_file (table_name, state);
CREATE INDEX tranche_file_unfinished ON tranche_file (table_name) WHERE ending <> 'finished';
CREATE INDEX tranche_file_path ON tranche_file (path_hash);
CREATE TABLE tranche_retained_chunk (
    step_id    text NOT NULL,
    epoch      bigint NOT NULL,
    seq        bigint NOT NULL,
    position   bigint NOT NULL,  -- where its first record now is
    records    bigint NOT NULL,  -- after a restart, only those that were committed
    section_id bigint NOT NULL,
    body       blob NOT NULL,
    PRIMARY KEY (step_id, epoch, seq)
);
CREATE INDEX tranche_retained_chunk_position ON tranche_retained_chunk (step_id, position);
CREATE INDEX tranche_file_head ON tranche_file (head);
CREATE TABLE tranche_before (
    step_id text PRIMARY KEY,
    digest  text NOT NULL
);
CREATE TABLE tranche_last_run (
    table_name text PRIMARY KEY,
    written    bigint NOT NULL
);
CREATE TABLE tranche_cursor (
    target      text NOT NULL,
    source_key  text NOT NULL,
    column_name text NOT NULL,
    value       text NOT NULL,
    generation  text NOT NULL,
    pending     text NOT NULL,
    PRIMARY KEY (target, source_key)
);
CREATE INDEX tranche_chunk_position ON tranche_chunk (step_id, position);
CREATE TABLE tranche_outbox (
    step_id text PRIMARY KEY,
    state   text NOT NULL
);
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
CREATE VIEW tranche_progress AS
SELECT t.job_execution_id, t.job_instance_id, i.job_name, s.step_name, s.status,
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
JOIN batch_job_instance i ON i.job_instance_id = t.job_instance_id
JOIN batch_step_execution s ON s.job_execution_id = t.job_execution_id
LEFT JOIN json_each(t.progress, '$.steps') p
       ON json_extract(p.value, '$.name') = s.step_name;
CREATE VIEW tranche_failures AS
SELECT t.job_execution_id, t.job_instance_id, i.job_name,
       (SELECT s.step_name FROM batch_step_execution s
        WHERE s.job_execution_id = t.job_execution_id AND s.status <> 'COMPLETED'
        ORDER BY s.step_execution_id LIMIT 1) AS step_name,
       CASE WHEN e.status <> 'FAILED' THEN 'died' WHEN t.ending = '' THEN 'failed' ELSE t.ending END AS kind,
       t.unfinished AS unresolved,
       e.exit_message AS message,
       e.start_time, e.end_time
FROM tranche_execution t
JOIN batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
JOIN batch_job_instance i ON i.job_instance_id = t.job_instance_id
WHERE e.status = 'FAILED'
   OR e.status IN ('STARTING', 'STARTED', 'STOPPING')
      AND coalesce(t.lease_until, 0) <= (julianday('now') - 2440587.5) * 86400000;
CREATE INDEX "tranche_mark_60e2260c5652a5588468da4c6327d699" ON "appended" (0) WHERE 0;
CREATE TABLE "tranche_keys_7a91de3edb6e4561dfee9358be07f2d7" ("owner" TEXT, tranche_position BIGINT NOT NULL, PRIMARY KEY ("owner")) WITHOUT ROWID;
CREATE INDEX "tranche_mark_7a91de3edb6e4561dfee9358be07f2d7" ON "upserted" (0) WHERE 0;
CREATE TABLE "tranche_stage_45c44442afed868b9568bce8a2127bdb" ("id" bigint, "owner" TEXT, "amount" bigint, "day" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL);
CREATE INDEX "tranche_mark_45c44442afed868b9568bce8a2127bdb" ON "swapped" (0) WHERE 0;
CREATE TABLE "typed" (
  "id" BIGINT,
  "owner" TEXT,
  "amount" BIGINT,
  "day" TIMESTAMPTZ,
  "ratio" REAL,
  "note" TEXT
);
CREATE INDEX "tranche_mark_106d88d9654f145056faab78b03ee342" ON "typed" (0) WHERE 0;
CREATE TABLE "keyed" (
  "id" BIGINT,
  "owner" TEXT,
  "amount" BIGINT,
  "day" TIMESTAMPTZ,
  "ratio" REAL,
  "note" TEXT
);
CREATE INDEX "tranche_mark_4fdeb8d8843b49061b48d2dcf8e7c3a7" ON "keyed" (0) WHERE 0;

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
(76, 'Zoë, no. 29', 5776, '2025-03-17'),
(77, 'Zoë, no. 30', 5929, '2025-03-18'),
(78, 'Zoë, no. 31', 6084, '2025-03-19'),
(79, 'Zoë, no. 32', 6241, '2025-03-20'),
(80, 'Zoë, no. 33', 6400, '2025-03-21');

INSERT INTO upserted VALUES
(48, 'Zoë, no. 1', 2304, '2025-02-17'),
(49, 'Zoë, no. 2', 2401, '2025-02-18'),
(50, 'Zoë, no. 3', 2500, '2025-02-19'),
(51, 'Zoë, no. 4', 2601, '2025-02-20'),
(53, 'Zoë, no. 6', 2809, '2025-02-22'),
(54, 'Zoë, no. 7', 2916, '2025-02-23'),
(55, 'Zoë, no. 8', 3025, '2025-02-24'),
(56, 'Zoë, no. 9', 3136, '2025-02-25'),
(57, 'Zoë, no. 10', 3249, '2025-02-26'),
(58, 'Zoë, no. 11', 3364, '2025-02-27'),
(59, 'Zoë, no. 12', 3481, '2025-02-28'),
(60, 'Zoë, no. 13', 3600, '2025-03-01'),
(14, 'Zoë, no. 14', 196, '2025-01-14'),
(15, 'Zoë, no. 15', 225, '2025-01-15'),
(16, 'Zoë, no. 16', 256, '2025-01-16'),
(17, 'Zoë, no. 17', 289, '2025-01-17'),
(18, 'Zoë, no. 18', 324, '2025-01-18'),
(19, 'Zoë, no. 19', 361, '2025-01-19'),
(20, 'Zoë, no. 20', 400, '2025-01-20'),
(78, 'Zoë, no. 31', 6084, '2025-03-19'),
(79, 'Zoë, no. 32', 6241, '2025-03-20'),
(80, 'Zoë, no. 33', 6400, '2025-03-21'),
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
(52, 'Zoë, no. 5', 2704, '2025-02-21'),
(71, 'Zoë, no. 24', 5041, '2025-03-12'),
(72, 'Zoë, no. 25', 5184, '2025-03-13'),
(73, 'Zoë, no. 26', 5329, '2025-03-14'),
(74, 'Zoë, no. 27', 5476, '2025-03-15'),
(76, 'Zoë, no. 29', 5776, '2025-03-17'),
(77, 'Zoë, no. 30', 5929, '2025-03-18');

INSERT INTO swapped VALUES
(0, 'to be replaced', 0, NULL);

INSERT INTO numbers VALUES
(1),
(2),
(3),
(4),
(5),
(6),
(7),
(8),
(9),
(10),
(11),
(12),
(13),
(14),
(15),
(16),
(17),
(18),
(19),
(20),
(21),
(22),
(23),
(24),
(25),
(26),
(27),
(28),
(29),
(30),
(31),
(32),
(33),
(34),
(35),
(36),
(37),
(38),
(39),
(40),
(41),
(42),
(43),
(44),
(45),
(46),
(47),
(48),
(49),
(50),
(51),
(52),
(53),
(54),
(55),
(56),
(57),
(58),
(59),
(60),
(61),
(62),
(63),
(64),
(65),
(66),
(67),
(68),
(69),
(70),
(71),
(72),
(73),
(74),
(75),
(76),
(77),
(78),
(79),
(80),
(81),
(82),
(83),
(84),
(85),
(86),
(87),
(88),
(89),
(90),
(91),
(92),
(93),
(94),
(95),
(96),
(97),
(98),
(99),
(100);

INSERT INTO tranche_schema VALUES
('ledger', 1, 1),
('ledger', 2, 1),
('ledger', 3, 1),
('ledger', 4, 1),
('ledger', 5, 1),
('spring', 1, 1),
('repository', 1, 1),
('repository', 2, 1);

INSERT INTO tranche_step VALUES
('60e2260c5652a5588468da4c6327d699', '96496f745394b0ad50473facfa17ba18', 'load', 0, 2, 'open', 1, 20, '{"prefix":{"count":20,"digest":"1422131126435325142"},"carried":[{"start":30,"count":30,"digest":"720674954394392279"}]}', '{"job":"load","version":"tranche/1","params":{"file":"/data/input.csv","mode":"append","table":"appended"},"instance":1,"resumed":true,"parts":true,"chunk_records":10,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000}', '{"own":{".age":{"since":"2026-12-31T10:59:10.89Z"},".input.shape":{"Options":"{\"Format\":\"\",\"Delimiter\":\"\",\"Encoding\":\"\",\"NoHeader\":false,\"NoQuotes\":false,\"Columns\":null,\"Widths\":null,\"SkipLines\":0,\"NoTitles\":false,\"SkipFooter\":0,\"PadRows\":false,\"Trim\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"sqlite","name":"appended","table":"\"appended\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"marked":true},"stage":"\"tranche_stage_60e2260c5652a5588468da4c6327d699\"","keys":"\"tranche_keys_60e2260c5652a5588468da4c6327d699\"","mark":"tranche_mark_60e2260c5652a5588468da4c6327d699","rehearse":true}}}'),
('7a91de3edb6e4561dfee9358be07f2d7', '4fc90dcd9c4ef459543b4a150aebfa93', 'load', 0, 4, 'open', 1, 20, '{"prefix":{"count":20,"digest":"1422131126435325142"},"carried":[{"start":30,"count":30,"digest":"720674954394392279"}]}', '{"job":"load","version":"tranche/1","params":{"file":"/data/input.csv","mode":"upsert","table":"upserted"},"instance":2,"resumed":true,"parts":true,"chunk_records":10,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000}', '{"own":{".age":{"since":"2026-12-31T10:59:10.946Z"},".input.shape":{"Options":"{\"Format\":\"\",\"Delimiter\":\"\",\"Encoding\":\"\",\"NoHeader\":false,\"NoQuotes\":false,\"Columns\":null,\"Widths\":null,\"SkipLines\":0,\"NoTitles\":false,\"SkipFooter\":0,\"PadRows\":false,\"Trim\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"sqlite","name":"upserted","table":"\"upserted\"","mode":2,"key":["owner"],"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"marked":true},"stage":"\"tranche_stage_7a91de3edb6e4561dfee9358be07f2d7\"","keys":"\"tranche_keys_7a91de3edb6e4561dfee9358be07f2d7\"","mark":"tranche_mark_7a91de3edb6e4561dfee9358be07f2d7","rehearse":true}}}'),
('45c44442afed868b9568bce8a2127bdb', '2842a570c451e1015460ac28b20398e6', 'load', 0, 6, 'open', 1, 20, '{"prefix":{"count":20,"digest":"1422131126435325142"},"carried":[{"start":30,"count":30,"digest":"720674954394392279"}]}', '{"job":"load","version":"tranche/1","params":{"atomic":"true","file":"/data/input.csv","mode":"truncate","table":"swapped"},"instance":3,"resumed":true,"parts":true,"chunk_records":10,"replaces":true,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000}', '{"own":{".age":{"since":"2026-12-31T10:59:11.003Z","mayStartOver":true},".input.shape":{"Options":"{\"Format\":\"\",\"Delimiter\":\"\",\"Encoding\":\"\",\"NoHeader\":false,\"NoQuotes\":false,\"Columns\":null,\"Widths\":null,\"SkipLines\":0,\"NoTitles\":false,\"SkipFooter\":0,\"PadRows\":false,\"Trim\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"sqlite","name":"swapped","table":"\"swapped\"","mode":1,"atomic":true,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"marked":true},"stage":"\"tranche_stage_45c44442afed868b9568bce8a2127bdb\"","keys":"\"tranche_keys_45c44442afed868b9568bce8a2127bdb\"","mark":"tranche_mark_45c44442afed868b9568bce8a2127bdb","stageDDL":["CREATE TABLE \"tranche_stage_45c44442afed868b9568bce8a2127bdb\" (\"id\" bigint, \"owner\" TEXT, \"amount\" bigint, \"day\" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL)"],"stageBuilt":["CREATE TABLE \"tranche_stage_45c44442afed868b9568bce8a2127bdb\" (\"id\" bigint, \"owner\" TEXT, \"amount\" bigint, \"day\" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL)"],"rehearse":true}}}'),
('106d88d9654f145056faab78b03ee342', '43204fa2401952a6fe10bbd25b4d8a75', 'enter', 0, 8, 'open', 1, 20, '{"prefix":{"count":20,"digest":"2212743907549250884"},"carried":[{"start":30,"count":30,"digest":"1106891370603907755"}]}', '{"job":"typed","version":"1","instance":4,"resumed":true,"parts":true,"chunk_records":10,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000,"item_fields":["Amount","Day","ID","Note","Owner","Ratio"]}', '{"own":{".fields":["id","owner","amount","day","ratio","note"],".table":{"dialect":"sqlite","name":"typed","table":"\"typed\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"timestamptz"},{"name":"ratio","kind":"float"},{"name":"note","kind":"text"}],"columns":[{"name":"id","kind":"integer","type":"BIGINT"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"BIGINT"},{"name":"day","kind":"timestamptz","type":"TIMESTAMPTZ"},{"name":"ratio","kind":"float","type":"REAL"},{"name":"note","kind":"text","type":"TEXT"}],"identity":{"marked":true},"create":"CREATE TABLE \"typed\" (\n  \"id\" BIGINT,\n  \"owner\" TEXT,\n  \"amount\" BIGINT,\n  \"day\" TIMESTAMPTZ,\n  \"ratio\" REAL,\n  \"note\" TEXT\n)","shape":"id BIGINTfalse false,owner TEXTfalse false,amount BIGINTfalse false,day TIMESTAMPTZfalse false,ratio REALfalse false,note TEXTfalse false[] false","stage":"\"tranche_stage_106d88d9654f145056faab78b03ee342\"","keys":"\"tranche_keys_106d88d9654f145056faab78b03ee342\"","mark":"tranche_mark_106d88d9654f145056faab78b03ee342","rehearse":true}}}'),
('4fdeb8d8843b49061b48d2dcf8e7c3a7', '924e9dd13aeea80ba6e60575b66ebf40', 'enter', 0, 10, 'open', 1, 20, '{"prefix":{"count":20,"digest":"1057345011384235992","first_key":"aQgAAAAAAAAAAQ==","last_key":"aQgAAAAAAAAAFA=="},"carried":[{"start":30,"count":30,"digest":"1815645417278583433","first_key":"aQgAAAAAAAAAHw==","last_key":"aQgAAAAAAAAAPA=="}]}', '{"job":"keyed","version":"1","instance":5,"resumed":true,"parts":true,"chunk_records":10,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000,"item_fields":["ID"]}', '{"own":{".fields":["id","owner","amount","day","ratio","note"],".key columns":["id"],".table":{"dialect":"sqlite","name":"keyed","table":"\"keyed\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"timestamptz"},{"name":"ratio","kind":"float"},{"name":"note","kind":"text"}],"columns":[{"name":"id","kind":"integer","type":"BIGINT"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"BIGINT"},{"name":"day","kind":"timestamptz","type":"TIMESTAMPTZ"},{"name":"ratio","kind":"float","type":"REAL"},{"name":"note","kind":"text","type":"TEXT"}],"identity":{"marked":true},"create":"CREATE TABLE \"keyed\" (\n  \"id\" BIGINT,\n  \"owner\" TEXT,\n  \"amount\" BIGINT,\n  \"day\" TIMESTAMPTZ,\n  \"ratio\" REAL,\n  \"note\" TEXT\n)","shape":"id BIGINTfalse false,owner TEXTfalse false,amount BIGINTfalse false,day TIMESTAMPTZfalse false,ratio REALfalse false,note TEXTfalse false[] false","stage":"\"tranche_stage_4fdeb8d8843b49061b48d2dcf8e7c3a7\"","keys":"\"tranche_keys_4fdeb8d8843b49061b48d2dcf8e7c3a7\"","mark":"tranche_mark_4fdeb8d8843b49061b48d2dcf8e7c3a7","rehearse":true}}}');

INSERT INTO tranche_chunk VALUES
('60e2260c5652a5588468da4c6327d699', 2, 3, 70, 10, 1044292221065322951, NULL, NULL, 9, 0, 1, 0, 0, 1, 0, 0),
('7a91de3edb6e4561dfee9358be07f2d7', 4, 3, 70, 10, 1044292221065322951, NULL, NULL, 9, 0, 1, 0, 0, 1, 0, 0),
('45c44442afed868b9568bce8a2127bdb', 6, 3, 70, 10, 1044292221065322951, NULL, NULL, 9, 0, 1, 0, 0, 1, 0, 0),
('106d88d9654f145056faab78b03ee342', 8, 3, 70, 10, 1432999825640550442, NULL, NULL, 9, 0, 0, 1, 0, 1, 0, 0),
('4fdeb8d8843b49061b48d2dcf8e7c3a7', 10, 3, 70, 10, 521006321932450401, X'69080000000000000047', X'69080000000000000050', 9, 0, 0, 1, 0, 1, 0, 0);

INSERT INTO tranche_tally VALUES
('60e2260c5652a5588468da4c6327d699', 1, 49, 0, 1, 0, 0, 5, 0),
('7a91de3edb6e4561dfee9358be07f2d7', 3, 49, 0, 1, 0, 0, 5, 0),
('45c44442afed868b9568bce8a2127bdb', 5, 49, 0, 1, 0, 0, 5, 0),
('106d88d9654f145056faab78b03ee342', 7, 49, 0, 0, 1, 0, 5, 0),
('4fdeb8d8843b49061b48d2dcf8e7c3a7', 9, 49, 0, 0, 1, 0, 5, 0);

INSERT INTO tranche_section VALUES
('60e2260c5652a5588468da4c6327d699', 1522634976062180827, '/data/input.csv', X'49642C4F776E65722C416D6F756E742C446179', X'7B22666F726D6174223A22637376222C2264656C696D69746572223A34342C227769647468223A342C22726F775F7769647468223A347D'),
('7a91de3edb6e4561dfee9358be07f2d7', 1522634976062180827, '/data/input.csv', X'49642C4F776E65722C416D6F756E742C446179', X'7B22666F726D6174223A22637376222C2264656C696D69746572223A34342C227769647468223A342C22726F775F7769647468223A347D'),
('45c44442afed868b9568bce8a2127bdb', 1522634976062180827, '/data/input.csv', X'49642C4F776E65722C416D6F756E742C446179', X'7B22666F726D6174223A22637376222C2264656C696D69746572223A34342C227769647468223A342C22726F775F7769647468223A347D');

INSERT INTO tranche_reject VALUES
('60e2260c5652a5588468da4c6327d699', 1, 4, 1522634976062180827, 6, 'read', 'column "Amount": "unknown" is not an integer', X'352C225A6FC3AB2C206E6F2E2035222C756E6B6E6F776E2C323032352D30312D3035'),
('60e2260c5652a5588468da4c6327d699', 2, 74, 1522634976062180827, 76, 'read', 'column "Amount": "unknown" is not an integer', X'37352C225A6FC3AB2C206E6F2E203238222C756E6B6E6F776E2C323032352D30332D3136'),
('7a91de3edb6e4561dfee9358be07f2d7', 3, 4, 1522634976062180827, 6, 'read', 'column "Amount": "unknown" is not an integer', X'352C225A6FC3AB2C206E6F2E2035222C756E6B6E6F776E2C323032352D30312D3035'),
('7a91de3edb6e4561dfee9358be07f2d7', 4, 74, 1522634976062180827, 76, 'read', 'column "Amount": "unknown" is not an integer', X'37352C225A6FC3AB2C206E6F2E203238222C756E6B6E6F776E2C323032352D30332D3136'),
('45c44442afed868b9568bce8a2127bdb', 5, 4, 1522634976062180827, 6, 'read', 'column "Amount": "unknown" is not an integer', X'352C225A6FC3AB2C206E6F2E2035222C756E6B6E6F776E2C323032352D30312D3035'),
('45c44442afed868b9568bce8a2127bdb', 6, 74, 1522634976062180827, 76, 'read', 'column "Amount": "unknown" is not an integer', X'37352C225A6FC3AB2C206E6F2E203238222C756E6B6E6F776E2C323032352D30332D3136'),
('106d88d9654f145056faab78b03ee342', 7, 4, 0, 5, 'process', 'the amount is unknown', X'7B22416D6F756E74223A32352C22446179223A22323032352D30312D30355430303A30303A30305A222C224944223A352C224E6F7465223A6E756C6C2C224F776E6572223A225A6FC3AB2C206E6F2E2035222C22526174696F223A312E32357D'),
('106d88d9654f145056faab78b03ee342', 8, 74, 0, 75, 'process', 'the amount is unknown', X'7B22416D6F756E74223A353632352C22446179223A22323032352D30332D31365430303A30303A30305A222C224944223A37352C224E6F7465223A6E756C6C2C224F776E6572223A225A6FC3AB2C206E6F2E203238222C22526174696F223A31382E37357D'),
('4fdeb8d8843b49061b48d2dcf8e7c3a7', 9, 4, 0, 5, 'process', 'the amount is unknown', X'7B224944223A357D'),
('4fdeb8d8843b49061b48d2dcf8e7c3a7', 10, 74, 0, 75, 'process', 'the amount is unknown', X'7B224944223A37357D');

INSERT INTO tranche_reject_total VALUES
('96496f745394b0ad50473facfa17ba18', 2),
('4fc90dcd9c4ef459543b4a150aebfa93', 2),
('2842a570c451e1015460ac28b20398e6', 2),
('43204fa2401952a6fe10bbd25b4d8a75', 2),
('924e9dd13aeea80ba6e60575b66ebf40', 2);

INSERT INTO tranche_writer VALUES
('60e2260c5652a5588468da4c6327d699', '', '96496f745394b0ad50473facfa17ba18', 2, '"appended"', 'append', 1, 1, 0, 0, 1798714758922, NULL, 0),
('7a91de3edb6e4561dfee9358be07f2d7', '', '4fc90dcd9c4ef459543b4a150aebfa93', 4, '"upserted"', 'upsert', 2, 1, 0, 0, 1798714758983, NULL, 0),
('45c44442afed868b9568bce8a2127bdb', '', '2842a570c451e1015460ac28b20398e6', 6, '"swapped"', 'truncate', 3, 0, 0, 0, 1798714759057, NULL, 0),
('106d88d9654f145056faab78b03ee342', '', '43204fa2401952a6fe10bbd25b4d8a75', 8, '"typed"', 'append', 4, 1, 0, 0, 1798714759128, NULL, 0),
('4fdeb8d8843b49061b48d2dcf8e7c3a7', '', '924e9dd13aeea80ba6e60575b66ebf40', 10, '"keyed"', 'append', 5, 1, 0, 0, 1798714759189, NULL, 0);

INSERT INTO tranche_instance VALUES
('96496f745394b0ad50473facfa17ba18', 0),
('4fc90dcd9c4ef459543b4a150aebfa93', 1),
('2842a570c451e1015460ac28b20398e6', 2),
('43204fa2401952a6fe10bbd25b4d8a75', 3),
('924e9dd13aeea80ba6e60575b66ebf40', 4);

INSERT INTO tranche_file VALUES
('60e2260c5652a5588468da4c6327d699', 1024124853327071701, '9dcb9e8fdb658f4154bf7fccbf8e126d', '/data/input.csv', '"appended"', 2, 'in', '[12670793486322001659,196249423014056076,14973376012351379896,1409490753805850484,2899325477859020556,70811175449270258,14860135008196734373,11764920777751712826,13229367665572190191,9684718909491943526,5721572205058185940,3763425857568378049,7343220584688687618,12467911835451524755,10035918228743002853,3928892493757756384,10130370637834485034,8591158660643365727,17933638814189806422,3522018170061712672,3686217763692799591,12797691042480608096,10306739628296903232,8938733542695023915,3959177323611737959,5412985617186676003,2882156158636442222,16838527202664828322,2845376701763113782,770927316032541822,8117718087064596494,2856022270828817663]', '', 0, NULL, '3355 1798714749888986824 1798714749888986824', 6335396743161000829, NULL, 0, '', 0, '', ''),
('7a91de3edb6e4561dfee9358be07f2d7', 1024124853327071701, '9dcb9e8fdb658f4154bf7fccbf8e126d', '/data/input.csv', '"upserted"', 4, 'in', '[12670793486322001659,196249423014056076,14973376012351379896,1409490753805850484,2899325477859020556,70811175449270258,14860135008196734373,11764920777751712826,13229367665572190191,9684718909491943526,5721572205058185940,3763425857568378049,7343220584688687618,12467911835451524755,10035918228743002853,3928892493757756384,10130370637834485034,8591158660643365727,17933638814189806422,3522018170061712672,3686217763692799591,12797691042480608096,10306739628296903232,8938733542695023915,3959177323611737959,5412985617186676003,2882156158636442222,16838527202664828322,2845376701763113782,770927316032541822,8117718087064596494,2856022270828817663]', '', 0, NULL, '3355 1798714749888986824 1798714749888986824', 6335396743161000829, NULL, 0, '', 0, '', ''),
('45c44442afed868b9568bce8a2127bdb', 1024124853327071701, '9dcb9e8fdb658f4154bf7fccbf8e126d', '/data/input.csv', '"swapped"', 6, 'staged', '[12670793486322001659,196249423014056076,14973376012351379896,1409490753805850484,2899325477859020556,70811175449270258,14860135008196734373,11764920777751712826,13229367665572190191,9684718909491943526,5721572205058185940,3763425857568378049,7343220584688687618,12467911835451524755,10035918228743002853,3928892493757756384,10130370637834485034,8591158660643365727,17933638814189806422,3522018170061712672,3686217763692799591,12797691042480608096,10306739628296903232,8938733542695023915,3959177323611737959,5412985617186676003,2882156158636442222,16838527202664828322,2845376701763113782,770927316032541822,8117718087064596494,2856022270828817663]', '', NULL, NULL, '3355 1798714749888986824 1798714749888986824', 6335396743161000829, NULL, 0, '', 0, '', '');

INSERT INTO batch_job_instance VALUES
(1, 0, 'load', 'e1f21601da890caa780090168886f6d8'),
(2, 0, 'load', '10836196c2cb5f834de1ac2756fe66d8'),
(3, 0, 'load', 'c65dfa84607ded374bb1f467d6b3902b'),
(4, 0, 'typed', '995ad43b62ba15c48da923ffdc1c280b'),
(5, 0, 'keyed', '4beec4d490fa69b320304496f24a9875');

INSERT INTO batch_job_execution VALUES
(1, 2, 1, '2026-12-31 10:59:10.874', '2026-12-31 10:59:10.874', '2026-12-31 10:59:10.905', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:10.905'),
(2, 1, 1, '2026-12-31 10:59:10.907', '2026-12-31 10:59:10.907', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:10.911'),
(3, 2, 2, '2026-12-31 10:59:10.932', '2026-12-31 10:59:10.932', '2026-12-31 10:59:10.970', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:10.970'),
(4, 1, 2, '2026-12-31 10:59:10.971', '2026-12-31 10:59:10.971', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:10.974'),
(5, 2, 3, '2026-12-31 10:59:10.995', '2026-12-31 10:59:10.995', '2026-12-31 10:59:11.033', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:11.033'),
(6, 1, 3, '2026-12-31 10:59:11.036', '2026-12-31 10:59:11.036', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:11.042'),
(7, 2, 4, '2026-12-31 10:59:11.067', '2026-12-31 10:59:11.067', '2026-12-31 10:59:11.109', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:11.109'),
(8, 1, 4, '2026-12-31 10:59:11.112', '2026-12-31 10:59:11.112', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:11.122'),
(9, 2, 5, '2026-12-31 10:59:11.135', '2026-12-31 10:59:11.135', '2026-12-31 10:59:11.172', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:11.172'),
(10, 1, 5, '2026-12-31 10:59:11.174', '2026-12-31 10:59:11.174', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:11.176');

INSERT INTO batch_job_execution_params VALUES
(1, 'file', 'java.lang.String', '/data/input.csv', 'N'),
(1, 'mode', 'java.lang.String', 'append', 'N'),
(1, 'table', 'java.lang.String', 'appended', 'Y'),
(1, 'run.name', 'java.lang.String', 'appended', 'Y'),
(2, 'file', 'java.lang.String', '/data/input.csv', 'N'),
(2, 'mode', 'java.lang.String', 'append', 'N'),
(2, 'table', 'java.lang.String', 'appended', 'Y'),
(2, 'run.name', 'java.lang.String', 'appended', 'Y'),
(3, 'file', 'java.lang.String', '/data/input.csv', 'N'),
(3, 'mode', 'java.lang.String', 'upsert', 'N'),
(3, 'table', 'java.lang.String', 'upserted', 'Y'),
(3, 'run.name', 'java.lang.String', 'upserted', 'Y'),
(4, 'file', 'java.lang.String', '/data/input.csv', 'N'),
(4, 'mode', 'java.lang.String', 'upsert', 'N'),
(4, 'table', 'java.lang.String', 'upserted', 'Y'),
(4, 'run.name', 'java.lang.String', 'upserted', 'Y'),
(5, 'atomic', 'java.lang.Boolean', 'true', 'N'),
(5, 'file', 'java.lang.String', '/data/input.csv', 'N'),
(5, 'mode', 'java.lang.String', 'truncate', 'N'),
(5, 'table', 'java.lang.String', 'swapped', 'Y'),
(5, 'run.name', 'java.lang.String', 'swapped', 'Y'),
(6, 'atomic', 'java.lang.Boolean', 'true', 'N'),
(6, 'file', 'java.lang.String', '/data/input.csv', 'N'),
(6, 'mode', 'java.lang.String', 'truncate', 'N'),
(6, 'table', 'java.lang.String', 'swapped', 'Y'),
(6, 'run.name', 'java.lang.String', 'swapped', 'Y'),
(7, 'run.name', 'java.lang.String', 'typed', 'Y'),
(8, 'run.name', 'java.lang.String', 'typed', 'Y'),
(9, 'run.name', 'java.lang.String', 'keyed', 'Y'),
(10, 'run.name', 'java.lang.String', 'keyed', 'Y');

INSERT INTO batch_step_execution VALUES
(1, 2, 'load', 1, '2026-12-31 10:59:10.878', '2026-12-31 10:59:10.878', '2026-12-31 10:59:10.903', 'STOPPED', 5, 49, 0, 49, 1, 0, 0, 0, 'STOPPED', 'stopped', '2026-12-31 10:59:10.903'),
(2, 0, 'load', 2, '2026-12-31 10:59:10.911', '2026-12-31 10:59:10.911', NULL, 'STARTED', 0, 0, 0, 0, 0, 0, 0, 0, 'EXECUTING', '', '2026-12-31 10:59:10.911'),
(3, 2, 'load', 3, '2026-12-31 10:59:10.938', '2026-12-31 10:59:10.938', '2026-12-31 10:59:10.966', 'STOPPED', 5, 49, 0, 49, 1, 0, 0, 0, 'STOPPED', 'stopped', '2026-12-31 10:59:10.966'),
(4, 0, 'load', 4, '2026-12-31 10:59:10.975', '2026-12-31 10:59:10.975', NULL, 'STARTED', 0, 0, 0, 0, 0, 0, 0, 0, 'EXECUTING', '', '2026-12-31 10:59:10.975'),
(5, 2, 'load', 5, '2026-12-31 10:59:10.998', '2026-12-31 10:59:10.998', '2026-12-31 10:59:11.026', 'STOPPED', 5, 49, 0, 49, 1, 0, 0, 0, 'STOPPED', 'stopped', '2026-12-31 10:59:11.026'),
(6, 0, 'load', 6, '2026-12-31 10:59:11.046', '2026-12-31 10:59:11.046', NULL, 'STARTED', 0, 0, 0, 0, 0, 0, 0, 0, 'EXECUTING', '', '2026-12-31 10:59:11.046'),
(7, 2, 'enter', 7, '2026-12-31 10:59:11.073', '2026-12-31 10:59:11.073', '2026-12-31 10:59:11.101', 'STOPPED', 5, 50, 0, 49, 0, 0, 1, 0, 'STOPPED', 'stopped', '2026-12-31 10:59:11.101'),
(8, 0, 'enter', 8, '2026-12-31 10:59:11.122', '2026-12-31 10:59:11.122', NULL, 'STARTED', 0, 0, 0, 0, 0, 0, 0, 0, 'EXECUTING', '', '2026-12-31 10:59:11.122'),
(9, 2, 'enter', 9, '2026-12-31 10:59:11.141', '2026-12-31 10:59:11.141', '2026-12-31 10:59:11.166', 'STOPPED', 5, 50, 0, 49, 0, 0, 1, 0, 'STOPPED', 'stopped', '2026-12-31 10:59:11.166'),
(10, 0, 'enter', 10, '2026-12-31 10:59:11.181', '2026-12-31 10:59:11.181', NULL, 'STARTED', 0, 0, 0, 0, 0, 0, 0, 0, 'EXECUTING', '', '2026-12-31 10:59:11.181');

INSERT INTO batch_job_execution_context VALUES
(1, '{}', NULL),
(2, '{}', NULL),
(3, '{}', NULL),
(4, '{}', NULL),
(5, '{}', NULL),
(6, '{}', NULL),
(7, '{}', NULL),
(8, '{}', NULL),
(9, '{}', NULL),
(10, '{}', NULL);

INSERT INTO batch_step_execution_context VALUES
(1, '{".age":{"since":"2026-12-31T10:59:10.89Z"},".input.shape":{"Options":"{\"Format\":\"\",\"Delimiter\":\"\",\"Encoding\":\"\",\"NoHeader\":false,\"NoQuotes\":false,\"Columns\":null,\"Widths\":null,\"SkipLines\":0,\"NoTitles\":false,\"SkipFooter\":0,\"PadRows\":false,\"Trim\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"sqlite","name":"appended","table":"\"appended\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"marked":true},"stage":"\"tranche_stage_60e2260c5652a5588468da4c6327d699\"","keys":"\"tranche_keys_60e2260c5652a5588468da4c6327d699\"","mark":"tranche_mark_60e2260c5652a5588468da4c6327d699","rehearse":true}}', NULL),
(2, '{}', NULL),
(3, '{".age":{"since":"2026-12-31T10:59:10.946Z"},".input.shape":{"Options":"{\"Format\":\"\",\"Delimiter\":\"\",\"Encoding\":\"\",\"NoHeader\":false,\"NoQuotes\":false,\"Columns\":null,\"Widths\":null,\"SkipLines\":0,\"NoTitles\":false,\"SkipFooter\":0,\"PadRows\":false,\"Trim\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"sqlite","name":"upserted","table":"\"upserted\"","mode":2,"key":["owner"],"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"marked":true},"stage":"\"tranche_stage_7a91de3edb6e4561dfee9358be07f2d7\"","keys":"\"tranche_keys_7a91de3edb6e4561dfee9358be07f2d7\"","mark":"tranche_mark_7a91de3edb6e4561dfee9358be07f2d7","rehearse":true}}', NULL),
(4, '{}', NULL),
(5, '{".age":{"since":"2026-12-31T10:59:11.003Z","mayStartOver":true},".input.shape":{"Options":"{\"Format\":\"\",\"Delimiter\":\"\",\"Encoding\":\"\",\"NoHeader\":false,\"NoQuotes\":false,\"Columns\":null,\"Widths\":null,\"SkipLines\":0,\"NoTitles\":false,\"SkipFooter\":0,\"PadRows\":false,\"Trim\":false}","Shape":{"delimiter":44,"Titles":0,"Lines":0,"Header":"SWQsT3duZXIsQW1vdW50LERheQ==","Width":4,"RowWidth":4,"Short":0,"Rows":100},"Rules":{"fk7vx98dmf8q":"quote"}},".load":{"selection":{"names":[{"title":"Id","column":"id"},{"title":"Owner","column":"owner"},{"title":"Amount","column":"amount"},{"title":"Day","column":"day"}]},"readings":[{"kind":"integer"},{"kind":"text"},{"kind":"integer"},{"kind":"date"}],"columns":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"sources":[0,1,2,3],"style":{},"structured":true},".table":{"dialect":"sqlite","name":"swapped","table":"\"swapped\"","mode":1,"atomic":true,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"date"}],"columns":[{"name":"id","kind":"integer","type":"bigint"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"bigint"},{"name":"day","kind":"date","type":"date"}],"identity":{"marked":true},"stage":"\"tranche_stage_45c44442afed868b9568bce8a2127bdb\"","keys":"\"tranche_keys_45c44442afed868b9568bce8a2127bdb\"","mark":"tranche_mark_45c44442afed868b9568bce8a2127bdb","stageDDL":["CREATE TABLE \"tranche_stage_45c44442afed868b9568bce8a2127bdb\" (\"id\" bigint, \"owner\" TEXT, \"amount\" bigint, \"day\" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL)"],"stageBuilt":["CREATE TABLE \"tranche_stage_45c44442afed868b9568bce8a2127bdb\" (\"id\" bigint, \"owner\" TEXT, \"amount\" bigint, \"day\" date, tranche_position bigint NOT NULL, tranche_item integer NOT NULL)"],"rehearse":true}}', NULL),
(6, '{}', NULL),
(7, '{".fields":["id","owner","amount","day","ratio","note"],".table":{"dialect":"sqlite","name":"typed","table":"\"typed\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"timestamptz"},{"name":"ratio","kind":"float"},{"name":"note","kind":"text"}],"columns":[{"name":"id","kind":"integer","type":"BIGINT"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"BIGINT"},{"name":"day","kind":"timestamptz","type":"TIMESTAMPTZ"},{"name":"ratio","kind":"float","type":"REAL"},{"name":"note","kind":"text","type":"TEXT"}],"identity":{"marked":true},"create":"CREATE TABLE \"typed\" (\n  \"id\" BIGINT,\n  \"owner\" TEXT,\n  \"amount\" BIGINT,\n  \"day\" TIMESTAMPTZ,\n  \"ratio\" REAL,\n  \"note\" TEXT\n)","shape":"id BIGINTfalse false,owner TEXTfalse false,amount BIGINTfalse false,day TIMESTAMPTZfalse false,ratio REALfalse false,note TEXTfalse false[] false","stage":"\"tranche_stage_106d88d9654f145056faab78b03ee342\"","keys":"\"tranche_keys_106d88d9654f145056faab78b03ee342\"","mark":"tranche_mark_106d88d9654f145056faab78b03ee342","rehearse":true}}', NULL),
(8, '{}', NULL),
(9, '{".fields":["id","owner","amount","day","ratio","note"],".key columns":["id"],".table":{"dialect":"sqlite","name":"keyed","table":"\"keyed\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"timestamptz"},{"name":"ratio","kind":"float"},{"name":"note","kind":"text"}],"columns":[{"name":"id","kind":"integer","type":"BIGINT"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"BIGINT"},{"name":"day","kind":"timestamptz","type":"TIMESTAMPTZ"},{"name":"ratio","kind":"float","type":"REAL"},{"name":"note","kind":"text","type":"TEXT"}],"identity":{"marked":true},"create":"CREATE TABLE \"keyed\" (\n  \"id\" BIGINT,\n  \"owner\" TEXT,\n  \"amount\" BIGINT,\n  \"day\" TIMESTAMPTZ,\n  \"ratio\" REAL,\n  \"note\" TEXT\n)","shape":"id BIGINTfalse false,owner TEXTfalse false,amount BIGINTfalse false,day TIMESTAMPTZfalse false,ratio REALfalse false,note TEXTfalse false[] false","stage":"\"tranche_stage_4fdeb8d8843b49061b48d2dcf8e7c3a7\"","keys":"\"tranche_keys_4fdeb8d8843b49061b48d2dcf8e7c3a7\"","mark":"tranche_mark_4fdeb8d8843b49061b48d2dcf8e7c3a7","rehearse":true}}', NULL),
(10, '{}', NULL);

INSERT INTO tranche_execution VALUES
(1, 1, 'load', '96496f745394b0ad50473facfa17ba18', 'e1f21601da890caa780090168886f6d8', 0, '733a4ab4c823f98d3bffda10a3a12170617070656e646564', '', '{"version":"tranche/1","params":{"file":"/data/input.csv","mode":"append","table":"appended"},"run_id":"appended","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.874Z"}', 'host:28584', NULL, '', '', 0, '{"steps":[{"name":"load","committed":50,"watermark":20,"total":100,"in_flight":0,"chunks":"oooooooooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.03,"records":50}]}'),
(2, 1, 'load', '96496f745394b0ad50473facfa17ba18', 'e1f21601da890caa780090168886f6d8', 0, '733a4ab4c823f98d3bffda10a3a12170617070656e646564', '', '{"version":"tranche/1","params":{"file":"/data/input.csv","mode":"append","table":"appended"},"run_id":"appended","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.874Z"}', 'host:28584', 1798714758911, '', '', 1, '{}'),
(3, 2, 'load', '4fc90dcd9c4ef459543b4a150aebfa93', '10836196c2cb5f834de1ac2756fe66d8', 0, '733a4ab4c823f98d3bffda10a3a121707570736572746564', '', '{"version":"tranche/1","params":{"file":"/data/input.csv","mode":"upsert","table":"upserted"},"run_id":"upserted","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.931Z"}', 'host:28584', NULL, '', '', 0, '{"steps":[{"name":"load","committed":50,"watermark":20,"total":100,"in_flight":0,"chunks":"oooooooooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.03,"records":50}]}'),
(4, 2, 'load', '4fc90dcd9c4ef459543b4a150aebfa93', '10836196c2cb5f834de1ac2756fe66d8', 0, '733a4ab4c823f98d3bffda10a3a121707570736572746564', '', '{"version":"tranche/1","params":{"file":"/data/input.csv","mode":"upsert","table":"upserted"},"run_id":"upserted","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.931Z"}', 'host:28584', 1798714758975, '', '', 1, '{}'),
(5, 3, 'load', '2842a570c451e1015460ac28b20398e6', 'c65dfa84607ded374bb1f467d6b3902b', 0, '733a4ab4c823f98d3bffda10a3a1217073776170706564', '', '{"version":"tranche/1","params":{"atomic":"true","file":"/data/input.csv","mode":"truncate","table":"swapped"},"run_id":"swapped","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.995Z"}', 'host:28584', NULL, '', '', 0, '{"steps":[{"name":"load","committed":50,"watermark":20,"total":100,"in_flight":0,"chunks":"oooooooooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.03,"records":50}]}'),
(6, 3, 'load', '2842a570c451e1015460ac28b20398e6', 'c65dfa84607ded374bb1f467d6b3902b', 0, '733a4ab4c823f98d3bffda10a3a1217073776170706564', '', '{"version":"tranche/1","params":{"atomic":"true","file":"/data/input.csv","mode":"truncate","table":"swapped"},"run_id":"swapped","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:10.995Z"}', 'host:28584', 1798714759045, '', '', 1, '{}'),
(7, 4, 'typed', '43204fa2401952a6fe10bbd25b4d8a75', '995ad43b62ba15c48da923ffdc1c280b', 0, '', '', '{"version":"1","run_id":"typed","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:11.067Z"}', 'host:28584', NULL, '', '', 0, '{"steps":[{"name":"enter","committed":50,"watermark":20,"total":100,"in_flight":0,"chunks":"oooooooooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.03,"records":50}]}'),
(8, 4, 'typed', '43204fa2401952a6fe10bbd25b4d8a75', '995ad43b62ba15c48da923ffdc1c280b', 0, '', '', '{"version":"1","run_id":"typed","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:11.067Z"}', 'host:28584', 1798714759122, '', '', 1, '{}'),
(9, 5, 'keyed', '924e9dd13aeea80ba6e60575b66ebf40', '4beec4d490fa69b320304496f24a9875', 0, '', '', '{"version":"1","run_id":"keyed","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:11.135Z"}', 'host:28584', NULL, '', '', 0, '{"steps":[{"name":"enter","committed":50,"watermark":20,"total":100,"in_flight":0,"chunks":"oooooooooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.03,"records":50}]}'),
(10, 5, 'keyed', '924e9dd13aeea80ba6e60575b66ebf40', '4beec4d490fa69b320304496f24a9875', 0, '', '', '{"version":"1","run_id":"keyed","tuning":{"chunk_size":10,"skip_limit":"3"},"instance_started":"2026-12-31T10:59:11.135Z"}', 'host:28584', 1798714759181, '', '', 1, '{}');

INSERT INTO tranche_keys_7a91de3edb6e4561dfee9358be07f2d7 VALUES
('Zoë, no. 0', 46),
('Zoë, no. 1', 47),
('Zoë, no. 10', 56),
('Zoë, no. 11', 57),
('Zoë, no. 12', 58),
('Zoë, no. 13', 59),
('Zoë, no. 14', 13),
('Zoë, no. 15', 14),
('Zoë, no. 16', 15),
('Zoë, no. 17', 16),
('Zoë, no. 18', 17),
('Zoë, no. 19', 18),
('Zoë, no. 2', 48),
('Zoë, no. 20', 19),
('Zoë, no. 24', 70),
('Zoë, no. 25', 71),
('Zoë, no. 26', 72),
('Zoë, no. 27', 73),
('Zoë, no. 29', 75),
('Zoë, no. 3', 49),
('Zoë, no. 30', 76),
('Zoë, no. 31', 77),
('Zoë, no. 32', 78),
('Zoë, no. 33', 79),
('Zoë, no. 34', 33),
('Zoë, no. 35', 34),
('Zoë, no. 36', 35),
('Zoë, no. 37', 36),
('Zoë, no. 38', 37),
('Zoë, no. 39', 38),
('Zoë, no. 4', 50),
('Zoë, no. 40', 39),
('Zoë, no. 41', 40),
('Zoë, no. 42', 41),
('Zoë, no. 43', 42),
('Zoë, no. 44', 43),
('Zoë, no. 45', 44),
('Zoë, no. 46', 45),
('Zoë, no. 5', 51),
('Zoë, no. 6', 52),
('Zoë, no. 7', 53),
('Zoë, no. 8', 54),
('Zoë, no. 9', 55);

INSERT INTO tranche_stage_45c44442afed868b9568bce8a2127bdb VALUES
(1, 'Zoë, no. 1', 1, '2025-01-01', 0, 0),
(2, 'Zoë, no. 2', 4, '2025-01-02', 1, 1),
(3, 'Zoë, no. 3', 9, '2025-01-03', 2, 2),
(4, 'Zoë, no. 4', 16, '2025-01-04', 3, 3),
(6, 'Zoë, no. 6', 36, '2025-01-06', 5, 4),
(7, 'Zoë, no. 7', 49, '2025-01-07', 6, 5),
(8, 'Zoë, no. 8', 64, '2025-01-08', 7, 6),
(9, 'Zoë, no. 9', 81, '2025-01-09', 8, 7),
(10, 'Zoë, no. 10', 100, '2025-01-10', 9, 8),
(11, 'Zoë, no. 11', 121, '2025-01-11', 10, 0),
(12, 'Zoë, no. 12', 144, '2025-01-12', 11, 1),
(13, 'Zoë, no. 13', 169, '2025-01-13', 12, 2),
(14, 'Zoë, no. 14', 196, '2025-01-14', 13, 3),
(15, 'Zoë, no. 15', 225, '2025-01-15', 14, 4),
(16, 'Zoë, no. 16', 256, '2025-01-16', 15, 5),
(17, 'Zoë, no. 17', 289, '2025-01-17', 16, 6),
(18, 'Zoë, no. 18', 324, '2025-01-18', 17, 7),
(19, 'Zoë, no. 19', 361, '2025-01-19', 18, 8),
(20, 'Zoë, no. 20', 400, '2025-01-20', 19, 9),
(31, 'Zoë, no. 31', 961, '2025-01-31', 30, 0),
(32, 'Zoë, no. 32', 1024, '2025-02-01', 31, 1),
(33, 'Zoë, no. 33', 1089, '2025-02-02', 32, 2),
(34, 'Zoë, no. 34', 1156, '2025-02-03', 33, 3),
(35, 'Zoë, no. 35', 1225, '2025-02-04', 34, 4),
(36, 'Zoë, no. 36', 1296, '2025-02-05', 35, 5),
(37, 'Zoë, no. 37', 1369, '2025-02-06', 36, 6),
(38, 'Zoë, no. 38', 1444, '2025-02-07', 37, 7),
(39, 'Zoë, no. 39', 1521, '2025-02-08', 38, 8),
(40, 'Zoë, no. 40', 1600, '2025-02-09', 39, 9),
(41, 'Zoë, no. 41', 1681, '2025-02-10', 40, 0),
(42, 'Zoë, no. 42', 1764, '2025-02-11', 41, 1),
(43, 'Zoë, no. 43', 1849, '2025-02-12', 42, 2),
(44, 'Zoë, no. 44', 1936, '2025-02-13', 43, 3),
(45, 'Zoë, no. 45', 2025, '2025-02-14', 44, 4),
(46, 'Zoë, no. 46', 2116, '2025-02-15', 45, 5),
(47, 'Zoë, no. 0', 2209, '2025-02-16', 46, 6),
(48, 'Zoë, no. 1', 2304, '2025-02-17', 47, 7),
(49, 'Zoë, no. 2', 2401, '2025-02-18', 48, 8),
(50, 'Zoë, no. 3', 2500, '2025-02-19', 49, 9),
(51, 'Zoë, no. 4', 2601, '2025-02-20', 50, 0),
(52, 'Zoë, no. 5', 2704, '2025-02-21', 51, 1),
(53, 'Zoë, no. 6', 2809, '2025-02-22', 52, 2),
(54, 'Zoë, no. 7', 2916, '2025-02-23', 53, 3),
(55, 'Zoë, no. 8', 3025, '2025-02-24', 54, 4),
(56, 'Zoë, no. 9', 3136, '2025-02-25', 55, 5),
(57, 'Zoë, no. 10', 3249, '2025-02-26', 56, 6),
(58, 'Zoë, no. 11', 3364, '2025-02-27', 57, 7),
(59, 'Zoë, no. 12', 3481, '2025-02-28', 58, 8),
(60, 'Zoë, no. 13', 3600, '2025-03-01', 59, 9),
(71, 'Zoë, no. 24', 5041, '2025-03-12', 70, 0),
(72, 'Zoë, no. 25', 5184, '2025-03-13', 71, 1),
(73, 'Zoë, no. 26', 5329, '2025-03-14', 72, 2),
(74, 'Zoë, no. 27', 5476, '2025-03-15', 73, 3),
(76, 'Zoë, no. 29', 5776, '2025-03-17', 75, 4),
(77, 'Zoë, no. 30', 5929, '2025-03-18', 76, 5),
(78, 'Zoë, no. 31', 6084, '2025-03-19', 77, 6),
(79, 'Zoë, no. 32', 6241, '2025-03-20', 78, 7),
(80, 'Zoë, no. 33', 6400, '2025-03-21', 79, 8);

INSERT INTO typed VALUES
(1, 'Zoë, no. 1', 1, '2025-01-01 00:00:00+00:00', 0.25, NULL),
(2, 'Zoë, no. 2', 4, '2025-01-02 00:00:00+00:00', 0.5, NULL),
(3, 'Zoë, no. 3', 9, '2025-01-03 00:00:00+00:00', 0.75, NULL),
(4, 'Zoë, no. 4', 16, '2025-01-04 00:00:00+00:00', 1.0, NULL),
(6, 'Zoë, no. 6', 36, '2025-01-06 00:00:00+00:00', 1.5, NULL),
(7, 'Zoë, no. 7', 49, '2025-01-07 00:00:00+00:00', 1.75, NULL),
(8, 'Zoë, no. 8', 64, '2025-01-08 00:00:00+00:00', 2.0, NULL),
(9, 'Zoë, no. 9', 81, '2025-01-09 00:00:00+00:00', 2.25, NULL),
(10, 'Zoë, no. 10', 100, '2025-01-10 00:00:00+00:00', 2.5, NULL),
(11, 'Zoë, no. 11', 121, '2025-01-11 00:00:00+00:00', 2.75, NULL),
(12, 'Zoë, no. 12', 144, '2025-01-12 00:00:00+00:00', 3.0, NULL),
(13, 'Zoë, no. 13', 169, '2025-01-13 00:00:00+00:00', 3.25, NULL),
(14, 'Zoë, no. 14', 196, '2025-01-14 00:00:00+00:00', 3.5, NULL),
(15, 'Zoë, no. 15', 225, '2025-01-15 00:00:00+00:00', 3.75, NULL),
(16, 'Zoë, no. 16', 256, '2025-01-16 00:00:00+00:00', 4.0, NULL),
(17, 'Zoë, no. 17', 289, '2025-01-17 00:00:00+00:00', 4.25, NULL),
(18, 'Zoë, no. 18', 324, '2025-01-18 00:00:00+00:00', 4.5, NULL),
(19, 'Zoë, no. 19', 361, '2025-01-19 00:00:00+00:00', 4.75, NULL),
(20, 'Zoë, no. 20', 400, '2025-01-20 00:00:00+00:00', 5.0, NULL),
(31, 'Zoë, no. 31', 961, '2025-01-31 00:00:00+00:00', 7.75, NULL),
(32, 'Zoë, no. 32', 1024, '2025-02-01 00:00:00+00:00', 8.0, NULL),
(33, 'Zoë, no. 33', 1089, '2025-02-02 00:00:00+00:00', 8.25, NULL),
(34, 'Zoë, no. 34', 1156, '2025-02-03 00:00:00+00:00', 8.5, NULL),
(35, 'Zoë, no. 35', 1225, '2025-02-04 00:00:00+00:00', 8.75, NULL),
(36, 'Zoë, no. 36', 1296, '2025-02-05 00:00:00+00:00', 9.0, NULL),
(37, 'Zoë, no. 37', 1369, '2025-02-06 00:00:00+00:00', 9.25, NULL),
(38, 'Zoë, no. 38', 1444, '2025-02-07 00:00:00+00:00', 9.5, NULL),
(39, 'Zoë, no. 39', 1521, '2025-02-08 00:00:00+00:00', 9.75, NULL),
(40, 'Zoë, no. 40', 1600, '2025-02-09 00:00:00+00:00', 10.0, NULL),
(41, 'Zoë, no. 41', 1681, '2025-02-10 00:00:00+00:00', 10.25, NULL),
(42, 'Zoë, no. 42', 1764, '2025-02-11 00:00:00+00:00', 10.5, NULL),
(43, 'Zoë, no. 43', 1849, '2025-02-12 00:00:00+00:00', 10.75, NULL),
(44, 'Zoë, no. 44', 1936, '2025-02-13 00:00:00+00:00', 11.0, NULL),
(45, 'Zoë, no. 45', 2025, '2025-02-14 00:00:00+00:00', 11.25, NULL),
(46, 'Zoë, no. 46', 2116, '2025-02-15 00:00:00+00:00', 11.5, NULL),
(47, 'Zoë, no. 0', 2209, '2025-02-16 00:00:00+00:00', 11.75, NULL),
(48, 'Zoë, no. 1', 2304, '2025-02-17 00:00:00+00:00', 12.0, NULL),
(49, 'Zoë, no. 2', 2401, '2025-02-18 00:00:00+00:00', 12.25, NULL),
(50, 'Zoë, no. 3', 2500, '2025-02-19 00:00:00+00:00', 12.5, NULL),
(51, 'Zoë, no. 4', 2601, '2025-02-20 00:00:00+00:00', 12.75, NULL),
(52, 'Zoë, no. 5', 2704, '2025-02-21 00:00:00+00:00', 13.0, NULL),
(53, 'Zoë, no. 6', 2809, '2025-02-22 00:00:00+00:00', 13.25, NULL),
(54, 'Zoë, no. 7', 2916, '2025-02-23 00:00:00+00:00', 13.5, NULL),
(55, 'Zoë, no. 8', 3025, '2025-02-24 00:00:00+00:00', 13.75, NULL),
(56, 'Zoë, no. 9', 3136, '2025-02-25 00:00:00+00:00', 14.0, NULL),
(57, 'Zoë, no. 10', 3249, '2025-02-26 00:00:00+00:00', 14.25, NULL),
(58, 'Zoë, no. 11', 3364, '2025-02-27 00:00:00+00:00', 14.5, NULL),
(59, 'Zoë, no. 12', 3481, '2025-02-28 00:00:00+00:00', 14.75, NULL),
(60, 'Zoë, no. 13', 3600, '2025-03-01 00:00:00+00:00', 15.0, NULL),
(71, 'Zoë, no. 24', 5041, '2025-03-12 00:00:00+00:00', 17.75, NULL),
(72, 'Zoë, no. 25', 5184, '2025-03-13 00:00:00+00:00', 18.0, NULL),
(73, 'Zoë, no. 26', 5329, '2025-03-14 00:00:00+00:00', 18.25, NULL),
(74, 'Zoë, no. 27', 5476, '2025-03-15 00:00:00+00:00', 18.5, NULL),
(76, 'Zoë, no. 29', 5776, '2025-03-17 00:00:00+00:00', 19.0, NULL),
(77, 'Zoë, no. 30', 5929, '2025-03-18 00:00:00+00:00', 19.25, NULL),
(78, 'Zoë, no. 31', 6084, '2025-03-19 00:00:00+00:00', 19.5, NULL),
(79, 'Zoë, no. 32', 6241, '2025-03-20 00:00:00+00:00', 19.75, NULL),
(80, 'Zoë, no. 33', 6400, '2025-03-21 00:00:00+00:00', 20.0, NULL);

INSERT INTO keyed VALUES
(1, 'Zoë, no. 1', 1, '2025-01-01 00:00:00+00:00', 0.25, NULL),
(2, 'Zoë, no. 2', 4, '2025-01-02 00:00:00+00:00', 0.5, NULL),
(3, 'Zoë, no. 3', 9, '2025-01-03 00:00:00+00:00', 0.75, NULL),
(4, 'Zoë, no. 4', 16, '2025-01-04 00:00:00+00:00', 1.0, NULL),
(6, 'Zoë, no. 6', 36, '2025-01-06 00:00:00+00:00', 1.5, NULL),
(7, 'Zoë, no. 7', 49, '2025-01-07 00:00:00+00:00', 1.75, NULL),
(8, 'Zoë, no. 8', 64, '2025-01-08 00:00:00+00:00', 2.0, NULL),
(9, 'Zoë, no. 9', 81, '2025-01-09 00:00:00+00:00', 2.25, NULL),
(10, 'Zoë, no. 10', 100, '2025-01-10 00:00:00+00:00', 2.5, NULL),
(11, 'Zoë, no. 11', 121, '2025-01-11 00:00:00+00:00', 2.75, NULL),
(12, 'Zoë, no. 12', 144, '2025-01-12 00:00:00+00:00', 3.0, NULL),
(13, 'Zoë, no. 13', 169, '2025-01-13 00:00:00+00:00', 3.25, NULL),
(14, 'Zoë, no. 14', 196, '2025-01-14 00:00:00+00:00', 3.5, NULL),
(15, 'Zoë, no. 15', 225, '2025-01-15 00:00:00+00:00', 3.75, NULL),
(16, 'Zoë, no. 16', 256, '2025-01-16 00:00:00+00:00', 4.0, NULL),
(17, 'Zoë, no. 17', 289, '2025-01-17 00:00:00+00:00', 4.25, NULL),
(18, 'Zoë, no. 18', 324, '2025-01-18 00:00:00+00:00', 4.5, NULL),
(19, 'Zoë, no. 19', 361, '2025-01-19 00:00:00+00:00', 4.75, NULL),
(20, 'Zoë, no. 20', 400, '2025-01-20 00:00:00+00:00', 5.0, NULL),
(31, 'Zoë, no. 31', 961, '2025-01-31 00:00:00+00:00', 7.75, NULL),
(32, 'Zoë, no. 32', 1024, '2025-02-01 00:00:00+00:00', 8.0, NULL),
(33, 'Zoë, no. 33', 1089, '2025-02-02 00:00:00+00:00', 8.25, NULL),
(34, 'Zoë, no. 34', 1156, '2025-02-03 00:00:00+00:00', 8.5, NULL),
(35, 'Zoë, no. 35', 1225, '2025-02-04 00:00:00+00:00', 8.75, NULL),
(36, 'Zoë, no. 36', 1296, '2025-02-05 00:00:00+00:00', 9.0, NULL),
(37, 'Zoë, no. 37', 1369, '2025-02-06 00:00:00+00:00', 9.25, NULL),
(38, 'Zoë, no. 38', 1444, '2025-02-07 00:00:00+00:00', 9.5, NULL),
(39, 'Zoë, no. 39', 1521, '2025-02-08 00:00:00+00:00', 9.75, NULL),
(40, 'Zoë, no. 40', 1600, '2025-02-09 00:00:00+00:00', 10.0, NULL),
(41, 'Zoë, no. 41', 1681, '2025-02-10 00:00:00+00:00', 10.25, NULL),
(42, 'Zoë, no. 42', 1764, '2025-02-11 00:00:00+00:00', 10.5, NULL),
(43, 'Zoë, no. 43', 1849, '2025-02-12 00:00:00+00:00', 10.75, NULL),
(44, 'Zoë, no. 44', 1936, '2025-02-13 00:00:00+00:00', 11.0, NULL),
(45, 'Zoë, no. 45', 2025, '2025-02-14 00:00:00+00:00', 11.25, NULL),
(46, 'Zoë, no. 46', 2116, '2025-02-15 00:00:00+00:00', 11.5, NULL),
(47, 'Zoë, no. 0', 2209, '2025-02-16 00:00:00+00:00', 11.75, NULL),
(48, 'Zoë, no. 1', 2304, '2025-02-17 00:00:00+00:00', 12.0, NULL),
(49, 'Zoë, no. 2', 2401, '2025-02-18 00:00:00+00:00', 12.25, NULL),
(50, 'Zoë, no. 3', 2500, '2025-02-19 00:00:00+00:00', 12.5, NULL),
(51, 'Zoë, no. 4', 2601, '2025-02-20 00:00:00+00:00', 12.75, NULL),
(52, 'Zoë, no. 5', 2704, '2025-02-21 00:00:00+00:00', 13.0, NULL),
(53, 'Zoë, no. 6', 2809, '2025-02-22 00:00:00+00:00', 13.25, NULL),
(54, 'Zoë, no. 7', 2916, '2025-02-23 00:00:00+00:00', 13.5, NULL),
(55, 'Zoë, no. 8', 3025, '2025-02-24 00:00:00+00:00', 13.75, NULL),
(56, 'Zoë, no. 9', 3136, '2025-02-25 00:00:00+00:00', 14.0, NULL),
(57, 'Zoë, no. 10', 3249, '2025-02-26 00:00:00+00:00', 14.25, NULL),
(58, 'Zoë, no. 11', 3364, '2025-02-27 00:00:00+00:00', 14.5, NULL),
(59, 'Zoë, no. 12', 3481, '2025-02-28 00:00:00+00:00', 14.75, NULL),
(60, 'Zoë, no. 13', 3600, '2025-03-01 00:00:00+00:00', 15.0, NULL),
(71, 'Zoë, no. 24', 5041, '2025-03-12 00:00:00+00:00', 17.75, NULL),
(72, 'Zoë, no. 25', 5184, '2025-03-13 00:00:00+00:00', 18.0, NULL),
(73, 'Zoë, no. 26', 5329, '2025-03-14 00:00:00+00:00', 18.25, NULL),
(74, 'Zoë, no. 27', 5476, '2025-03-15 00:00:00+00:00', 18.5, NULL),
(76, 'Zoë, no. 29', 5776, '2025-03-17 00:00:00+00:00', 19.0, NULL),
(77, 'Zoë, no. 30', 5929, '2025-03-18 00:00:00+00:00', 19.25, NULL),
(78, 'Zoë, no. 31', 6084, '2025-03-19 00:00:00+00:00', 19.5, NULL),
(79, 'Zoë, no. 32', 6241, '2025-03-20 00:00:00+00:00', 19.75, NULL),
(80, 'Zoë, no. 33', 6400, '2025-03-21 00:00:00+00:00', 20.0, NULL);

-- The leases have run out, whatever the clock says.
UPDATE tranche_execution SET lease_until = 1 WHERE lease_until IS NOT NULL;
UPDATE tranche_writer SET lease_until = 1;
