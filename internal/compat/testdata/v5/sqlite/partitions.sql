-- Generated, with made-up data. Never edit it.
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
CREATE TABLE "named" (
  "id" BIGINT,
  "owner" TEXT,
  "amount" BIGINT,
  "day" TIMESTAMPTZ,
  "ratio" REAL,
  "note" TEXT
);
CREATE INDEX "tranche_mark_7b104fe200cf5f501377c93049478fef" ON "named" (0) WHERE 0;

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
('7b104fe200cf5f501377c93049478fef', 'ddcea4c7e3cc7eb32bc1f877736fa2f0', 'enter', 0, 2, 'open', 1, 20, '{"prefix":{"count":20,"digest":"1150830617850594445","first_key":"AAAAAAAAAAAI+jkEjWsLjgAAAAAAAAAAAAAAAAAAAAA=","last_key":"AAAAAAAAAAAI+jkEjWsLjgAAAAAAAAAUD/iSWX2gxI0="},"carried":[{"start":68719476756,"count":68719476736,"vacant":68719476706,"digest":"879215465713440727","first_key":"AAAAAAAAAAEKkZPUXrz8UQAAAAAAAAAAAAAAAAAAAAA=","last_key":"AAAAAAAAAAEKkZPUXrz8Uf//////////AAAAAAAAAAA="}]}', '{"job":"named","version":"1","instance":1,"resumed":true,"parts":true,"names_partitions":true,"chunk_records":10,"skip_limit":3,"retry_limit":5,"chunk_timeout_ns":60000000000,"item_fields":["Amount","Day","ID","Note","Owner","Ratio"]}', '{"own":{".fields":["id","owner","amount","day","ratio","note"],".table":{"dialect":"sqlite","name":"named","table":"\"named\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"timestamptz"},{"name":"ratio","kind":"float"},{"name":"note","kind":"text"}],"columns":[{"name":"id","kind":"integer","type":"BIGINT"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"BIGINT"},{"name":"day","kind":"timestamptz","type":"TIMESTAMPTZ"},{"name":"ratio","kind":"float","type":"REAL"},{"name":"note","kind":"text","type":"TEXT"}],"identity":{"marked":true},"create":"CREATE TABLE \"named\" (\n  \"id\" BIGINT,\n  \"owner\" TEXT,\n  \"amount\" BIGINT,\n  \"day\" TIMESTAMPTZ,\n  \"ratio\" REAL,\n  \"note\" TEXT\n)","shape":"id BIGINTfalse false,owner TEXTfalse false,amount BIGINTfalse false,day TIMESTAMPTZfalse false,ratio REALfalse false,note TEXTfalse false[] false","stage":"\"tranche_stage_7b104fe200cf5f501377c93049478fef\"","keys":"\"tranche_keys_7b104fe200cf5f501377c93049478fef\"","mark":"tranche_mark_7b104fe200cf5f501377c93049478fef","rehearse":true}}}');

INSERT INTO tranche_chunk VALUES
('7b104fe200cf5f501377c93049478fef', 2, 2, 137438953492, 10, 2286075220429762914, X'00000000000000021A46184D3DE5678500000000000000000000000000000000', X'00000000000000021A46184D3DE56785000000000000000A1FB9C54D0389F162', 10, 0, 0, 0, 0, 1, 0, 0),
('7b104fe200cf5f501377c93049478fef', 2, -137438953502, 137438953502, 10, 1401239312500921394, X'00000000000000021A46184D3DE56785000000000000000B0F8A5B16448D291B', X'00000000000000021A46184D3DE567850000000000000014045B96DBC392033D', 9, 0, 0, 1, 0, 1, 0, 0),
('7b104fe200cf5f501377c93049478fef', 2, -137438953512, 137438953512, 10, 500278758581369591, X'00000000000000021A46184D3DE5678500000000000000151347E44D444ED54D', X'00000000000000021A46184D3DE56785000000000000001E10736AA13D4BC1E8', 10, 0, 0, 0, 0, 1, 0, 0),
('7b104fe200cf5f501377c93049478fef', 2, -137438953522, 137438953522, 68719476706, 1199273336766803532, X'00000000000000021A46184D3DE56785000000000000001F0EA6AAB4ECF2CE58', X'00000000000000021A46184D3DE56785FFFFFFFFFFFFFFFF0000000000000000', 9, 0, 0, 1, 0, 1, 0, 68719476696);

INSERT INTO tranche_tally VALUES
('7b104fe200cf5f501377c93049478fef', 1, 49, 0, 0, 1, 0, 5, 0);

INSERT INTO tranche_section VALUES
('7b104fe200cf5f501377c93049478fef', 3098698246766259567, 'partition 1-30', NULL, X'312D3330'),
('7b104fe200cf5f501377c93049478fef', 1114104942825434991, 'partition 31-60', NULL, X'33312D3630'),
('7b104fe200cf5f501377c93049478fef', 8845075416140823007, 'partition 61-100', NULL, X'36312D313030'),
('7b104fe200cf5f501377c93049478fef', 5207774471049671835, '31-60', X'656E7472696573', NULL),
('7b104fe200cf5f501377c93049478fef', 8447938896002696001, '1-30', X'656E7472696573', NULL),
('7b104fe200cf5f501377c93049478fef', 3136687994429223805, '61-100', X'656E7472696573', NULL);

INSERT INTO tranche_reject VALUES
('7b104fe200cf5f501377c93049478fef', 1, 4, 8447938896002696001, 5, 'process', 'the amount is unknown', X'7B22416D6F756E74223A32352C22446179223A22323032352D30312D30355430303A30303A30305A222C224944223A352C224E6F7465223A6E756C6C2C224F776E6572223A225A6FC3AB2C206E6F2E2035222C22526174696F223A312E32357D'),
('7b104fe200cf5f501377c93049478fef', 2, 137438953506, 3136687994429223805, 15, 'process', 'the amount is unknown', X'7B22416D6F756E74223A353632352C22446179223A22323032352D30332D31365430303A30303A30305A222C224944223A37352C224E6F7465223A6E756C6C2C224F776E6572223A225A6FC3AB2C206E6F2E203238222C22526174696F223A31382E37357D'),
('7b104fe200cf5f501377c93049478fef', 2, 137438953526, 3136687994429223805, 35, 'process', 'the amount is unknown', X'7B22416D6F756E74223A393032352C22446179223A22323032352D30342D30355430303A30303A30305A222C224944223A39352C224E6F7465223A6E756C6C2C224F776E6572223A225A6FC3AB2C206E6F2E2031222C22526174696F223A32332E37357D');

INSERT INTO tranche_reject_total VALUES
('ddcea4c7e3cc7eb32bc1f877736fa2f0', 3);

INSERT INTO tranche_writer VALUES
('7b104fe200cf5f501377c93049478fef', '', 'ddcea4c7e3cc7eb32bc1f877736fa2f0', 2, '"named"', 'append', 1, 1, 0, 0, 1798714761603, NULL, 0);

INSERT INTO tranche_instance VALUES
('ddcea4c7e3cc7eb32bc1f877736fa2f0', 0);

INSERT INTO batch_job_instance VALUES
(1, 0, 'named', 'aa43ae8103ed9aea12f5f7ca89a42efb');

INSERT INTO batch_job_execution VALUES
(1, 2, 1, '2026-12-31 10:59:13.525', '2026-12-31 10:59:13.525', '2026-12-31 10:59:13.586', 'STOPPED', 'STOPPED', 'stopped', '2026-12-31 10:59:13.586'),
(2, 1, 1, '2026-12-31 10:59:13.590', '2026-12-31 10:59:13.590', NULL, 'STARTED', 'UNKNOWN', '', '2026-12-31 10:59:13.594');

INSERT INTO batch_job_execution_params VALUES
(1, 'fail-at', 'java.lang.Long', '25', 'N'),
(1, 'run.name', 'java.lang.String', 'named', 'Y'),
(2, 'run.name', 'java.lang.String', 'named', 'Y');

INSERT INTO batch_step_execution VALUES
(1, 2, 'enter', 1, '2026-12-31 10:59:13.530', '2026-12-31 10:59:13.530', '2026-12-31 10:59:13.578', 'STOPPED', 5, 50, 0, 49, 0, 0, 1, 0, 'STOPPED', 'stopped', '2026-12-31 10:59:13.578'),
(2, 0, 'enter', 2, '2026-12-31 10:59:13.597', '2026-12-31 10:59:13.597', NULL, 'STARTED', 0, 0, 0, 0, 0, 0, 0, 0, 'EXECUTING', '', '2026-12-31 10:59:13.597');

INSERT INTO batch_job_execution_context VALUES
(1, '{}', NULL),
(2, '{}', NULL);

INSERT INTO batch_step_execution_context VALUES
(1, '{".fields":["id","owner","amount","day","ratio","note"],".table":{"dialect":"sqlite","name":"named","table":"\"named\"","mode":0,"given":[{"name":"id","kind":"integer"},{"name":"owner","kind":"text"},{"name":"amount","kind":"integer"},{"name":"day","kind":"timestamptz"},{"name":"ratio","kind":"float"},{"name":"note","kind":"text"}],"columns":[{"name":"id","kind":"integer","type":"BIGINT"},{"name":"owner","kind":"text","type":"TEXT"},{"name":"amount","kind":"integer","type":"BIGINT"},{"name":"day","kind":"timestamptz","type":"TIMESTAMPTZ"},{"name":"ratio","kind":"float","type":"REAL"},{"name":"note","kind":"text","type":"TEXT"}],"identity":{"marked":true},"create":"CREATE TABLE \"named\" (\n  \"id\" BIGINT,\n  \"owner\" TEXT,\n  \"amount\" BIGINT,\n  \"day\" TIMESTAMPTZ,\n  \"ratio\" REAL,\n  \"note\" TEXT\n)","shape":"id BIGINTfalse false,owner TEXTfalse false,amount BIGINTfalse false,day TIMESTAMPTZfalse false,ratio REALfalse false,note TEXTfalse false[] false","stage":"\"tranche_stage_7b104fe200cf5f501377c93049478fef\"","keys":"\"tranche_keys_7b104fe200cf5f501377c93049478fef\"","mark":"tranche_mark_7b104fe200cf5f501377c93049478fef","rehearse":true}}', NULL),
(2, '{}', NULL);

INSERT INTO tranche_execution VALUES
(1, 1, 'named', 'ddcea4c7e3cc7eb32bc1f877736fa2f0', 'aa43ae8103ed9aea12f5f7ca89a42efb', 0, '', '', '{"version":"1","params":{"fail-at":"25"},"run_id":"named","tuning":{"chunk_size":10,"skip_limit":"3","workers_read":true},"instance_started":"2026-12-31T10:59:13.525Z"}', 'host:28584', NULL, '', '', 0, '{"steps":[{"name":"enter","committed":50,"watermark":20,"total":0,"in_flight":0,"chunks":"ooo","first_chunk":1,"resent":0,"ignored_replies":0}],"samples":[{"seconds":0,"records":0},{"seconds":0.05,"records":50}]}'),
(2, 1, 'named', 'ddcea4c7e3cc7eb32bc1f877736fa2f0', 'aa43ae8103ed9aea12f5f7ca89a42efb', 0, '', '', '{"version":"1","run_id":"named","tuning":{"chunk_size":10,"skip_limit":"3","workers_read":true},"instance_started":"2026-12-31T10:59:13.525Z"}', 'host:28584', 1798714761597, '', '', 1, '{}');

INSERT INTO named VALUES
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
(61, 'Zoë, no. 14', 3721, '2025-03-02 00:00:00+00:00', 15.25, NULL),
(62, 'Zoë, no. 15', 3844, '2025-03-03 00:00:00+00:00', 15.5, NULL),
(63, 'Zoë, no. 16', 3969, '2025-03-04 00:00:00+00:00', 15.75, NULL),
(64, 'Zoë, no. 17', 4096, '2025-03-05 00:00:00+00:00', 16.0, NULL),
(65, 'Zoë, no. 18', 4225, '2025-03-06 00:00:00+00:00', 16.25, NULL),
(66, 'Zoë, no. 19', 4356, '2025-03-07 00:00:00+00:00', 16.5, NULL),
(67, 'Zoë, no. 20', 4489, '2025-03-08 00:00:00+00:00', 16.75, NULL),
(68, 'Zoë, no. 21', 4624, '2025-03-09 00:00:00+00:00', 17.0, NULL),
(69, 'Zoë, no. 22', 4761, '2025-03-10 00:00:00+00:00', 17.25, NULL),
(70, 'Zoë, no. 23', 4900, '2025-03-11 00:00:00+00:00', 17.5, NULL),
(71, 'Zoë, no. 24', 5041, '2025-03-12 00:00:00+00:00', 17.75, NULL),
(72, 'Zoë, no. 25', 5184, '2025-03-13 00:00:00+00:00', 18.0, NULL),
(73, 'Zoë, no. 26', 5329, '2025-03-14 00:00:00+00:00', 18.25, NULL),
(74, 'Zoë, no. 27', 5476, '2025-03-15 00:00:00+00:00', 18.5, NULL),
(76, 'Zoë, no. 29', 5776, '2025-03-17 00:00:00+00:00', 19.0, NULL),
(77, 'Zoë, no. 30', 5929, '2025-03-18 00:00:00+00:00', 19.25, NULL),
(78, 'Zoë, no. 31', 6084, '2025-03-19 00:00:00+00:00', 19.5, NULL),
(79, 'Zoë, no. 32', 6241, '2025-03-20 00:00:00+00:00', 19.75, NULL),
(80, 'Zoë, no. 33', 6400, '2025-03-21 00:00:00+00:00', 20.0, NULL),
(81, 'Zoë, no. 34', 6561, '2025-03-22 00:00:00+00:00', 20.25, NULL),
(82, 'Zoë, no. 35', 6724, '2025-03-23 00:00:00+00:00', 20.5, NULL),
(83, 'Zoë, no. 36', 6889, '2025-03-24 00:00:00+00:00', 20.75, NULL),
(84, 'Zoë, no. 37', 7056, '2025-03-25 00:00:00+00:00', 21.0, NULL),
(85, 'Zoë, no. 38', 7225, '2025-03-26 00:00:00+00:00', 21.25, NULL),
(86, 'Zoë, no. 39', 7396, '2025-03-27 00:00:00+00:00', 21.5, NULL),
(87, 'Zoë, no. 40', 7569, '2025-03-28 00:00:00+00:00', 21.75, NULL),
(88, 'Zoë, no. 41', 7744, '2025-03-29 00:00:00+00:00', 22.0, NULL),
(89, 'Zoë, no. 42', 7921, '2025-03-30 00:00:00+00:00', 22.25, NULL),
(90, 'Zoë, no. 43', 8100, '2025-03-31 00:00:00+00:00', 22.5, NULL),
(91, 'Zoë, no. 44', 8281, '2025-04-01 00:00:00+00:00', 22.75, NULL),
(92, 'Zoë, no. 45', 8464, '2025-04-02 00:00:00+00:00', 23.0, NULL),
(93, 'Zoë, no. 46', 8649, '2025-04-03 00:00:00+00:00', 23.25, NULL),
(94, 'Zoë, no. 0', 8836, '2025-04-04 00:00:00+00:00', 23.5, NULL),
(96, 'Zoë, no. 2', 9216, '2025-04-06 00:00:00+00:00', 24.0, NULL),
(97, 'Zoë, no. 3', 9409, '2025-04-07 00:00:00+00:00', 24.25, NULL),
(98, 'Zoë, no. 4', 9604, '2025-04-08 00:00:00+00:00', 24.5, NULL),
(99, 'Zoë, no. 5', 9801, '2025-04-09 00:00:00+00:00', 24.75, NULL),
(100, 'Zoë, no. 6', 10000, '2025-04-10 00:00:00+00:00', 25.0, NULL);

-- The leases have run out, whatever the clock says.
UPDATE tranche_execution SET lease_until = 1 WHERE lease_until IS NOT NULL;
UPDATE tranche_writer SET lease_until = 1;
