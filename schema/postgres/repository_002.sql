-- readable from 1
-- The launch log, and jobs that have a name of their own.

-- One row for each command that launched a job, whether it ran no execution or many.
CREATE TABLE meta.tranche_launch (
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
CREATE INDEX tranche_launch_job ON meta.tranche_launch (job_name, updated_at);

-- Whoever could use the repository still can.
DO $grants$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT a.privilege_type, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
        FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a
        WHERE c.oid = $name$meta.tranche_execution$name$::regclass AND a.grantee::regrole::text <> quote_ident(current_user)
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', granted.privilege_type, $name$meta.tranche_launch$name$::regclass, granted.grantee);
    END LOOP;
END $grants$;

-- The views now take the job's name from the instance. The one in tranche_execution
-- is the kind of job, such as load.

-- One row for each step of each execution.
CREATE OR REPLACE VIEW meta.tranche_progress AS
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
FROM meta.tranche_execution t
JOIN meta.batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
JOIN meta.batch_job_instance i ON i.job_instance_id = t.job_instance_id
JOIN meta.batch_step_execution s ON s.job_execution_id = t.job_execution_id
LEFT JOIN jsonb_array_elements(replace(t.progress, '\u0000', '\ufffd')::jsonb -> 'steps') p
       ON p.value ->> 'name' = to_jsonb(s) ->> 'step_name';

-- One row for each execution that has failed or lost its manager.
CREATE OR REPLACE VIEW meta.tranche_failures AS
SELECT t.job_execution_id, t.job_instance_id, to_jsonb(i) ->> 'job_name' AS job_name,
       (SELECT to_jsonb(s) ->> 'step_name' FROM meta.batch_step_execution s
        WHERE s.job_execution_id = t.job_execution_id AND s.status <> 'COMPLETED'
        ORDER BY s.step_execution_id LIMIT 1) AS step_name,
       CASE WHEN e.status <> 'FAILED' THEN 'died' WHEN t.ending = '' THEN 'failed' ELSE t.ending END AS kind,
       t.unfinished AS unresolved,
       to_jsonb(e) ->> 'exit_message' AS message,
       e.start_time, e.end_time
FROM meta.tranche_execution t
JOIN meta.batch_job_execution e ON e.job_execution_id = t.job_execution_id AND e.job_instance_id = t.job_instance_id
JOIN meta.batch_job_instance i ON i.job_instance_id = t.job_instance_id
WHERE e.status = 'FAILED'
   OR e.status IN ('STARTING', 'STARTED', 'STOPPING')
      AND coalesce(t.lease_until, 0) <= extract(epoch FROM clock_timestamp()) * 1000;
