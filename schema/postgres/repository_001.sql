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
