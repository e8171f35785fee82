-- What Spring Batch's tables have no place for. There are no foreign keys, so
-- that operators can purge those tables as they always have.

CREATE TABLE meta.tranche_execution (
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
CREATE INDEX tranche_execution_instance ON meta.tranche_execution (job_instance_id, job_execution_id);
CREATE INDEX tranche_execution_family ON meta.tranche_execution (job_name, family_key, job_execution_id);
CREATE INDEX tranche_execution_content ON meta.tranche_execution (content_key, job_execution_id) WHERE content_key <> '';
CREATE INDEX tranche_execution_unfinished ON meta.tranche_execution (job_execution_id) WHERE unfinished;

CREATE TABLE meta.tranche_checkpoint (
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

-- One row for each step of each execution.
CREATE VIEW meta.tranche_progress AS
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
FROM meta.tranche_execution t
JOIN meta.batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
JOIN meta.batch_step_execution s ON s.job_execution_id = t.job_execution_id
LEFT JOIN json_each(t.progress, '$.steps') p
       ON json_extract(p.value, '$.name') = s.step_name;

-- One row for each execution that has failed or lost its manager.
CREATE VIEW meta.tranche_failures AS
SELECT t.job_execution_id, t.job_instance_id, t.job_name,
       (SELECT s.step_name FROM meta.batch_step_execution s
        WHERE s.job_execution_id = t.job_execution_id AND s.status <> 'COMPLETED'
        ORDER BY s.step_execution_id LIMIT 1) AS step_name,
       CASE WHEN e.status <> 'FAILED' THEN 'died' WHEN t.ending = '' THEN 'failed' ELSE t.ending END AS kind,
       t.unfinished AS unresolved,
       e.exit_message AS message,
       e.start_time, e.end_time
FROM meta.tranche_execution t
JOIN meta.batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
WHERE e.status = 'FAILED'
   OR e.status IN ('STARTING', 'STARTED', 'STOPPING')
      AND coalesce(t.lease_until, 0) <= (julianday('now') - 2440587.5) * 86400000;
