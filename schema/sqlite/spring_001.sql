-- Spring Batch's six tables. A database that has them already keeps its own.

CREATE TABLE meta.batch_job_instance (
    job_instance_id integer PRIMARY KEY AUTOINCREMENT,
    version         bigint,
    job_name        varchar(100) NOT NULL,
    job_key         varchar(32) NOT NULL,
    CONSTRAINT job_inst_un UNIQUE (job_name, job_key)
);

CREATE TABLE meta.batch_job_execution (
    job_execution_id integer PRIMARY KEY AUTOINCREMENT,
    version          bigint,
    job_instance_id  bigint NOT NULL REFERENCES meta.batch_job_instance,
    create_time      timestamp NOT NULL,
    start_time       timestamp,
    end_time         timestamp,
    status           varchar(10),
    exit_code        varchar(2500),
    exit_message     varchar(2500),
    last_updated     timestamp
);
CREATE INDEX batch_job_execution_instance ON meta.batch_job_execution (job_instance_id);

CREATE TABLE meta.batch_job_execution_params (
    job_execution_id bigint NOT NULL REFERENCES meta.batch_job_execution,
    parameter_name   varchar(100) NOT NULL,
    parameter_type   varchar(100) NOT NULL,
    parameter_value  varchar(2500),
    identifying      char(1) NOT NULL
);
CREATE INDEX batch_job_execution_params_execution ON meta.batch_job_execution_params (job_execution_id);

CREATE TABLE meta.batch_step_execution (
    step_execution_id  integer PRIMARY KEY AUTOINCREMENT,
    version            bigint NOT NULL,
    step_name          varchar(100) NOT NULL,
    job_execution_id   bigint NOT NULL REFERENCES meta.batch_job_execution,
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
CREATE INDEX batch_step_execution_execution ON meta.batch_step_execution (job_execution_id);

CREATE TABLE meta.batch_job_execution_context (
    job_execution_id   bigint PRIMARY KEY REFERENCES meta.batch_job_execution,
    short_context      varchar(2500) NOT NULL,
    serialized_context text
);

CREATE TABLE meta.batch_step_execution_context (
    step_execution_id  bigint PRIMARY KEY REFERENCES meta.batch_step_execution,
    short_context      varchar(2500) NOT NULL,
    serialized_context text
);
