package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// flat is how much a figure may grow and still count as unchanged.
const flat = 1.2

func tenfold(r *rig) ([]figure, error) {
	small, smallErr := r.input(shape{rows: r.rows})
	large, largeErr := r.input(shape{rows: 10 * r.rows})
	if err := errors.Join(smallErr, largeErr); err != nil {
		return nil, err
	}
	used, baseline, err := r.compare(r.load(large), r.load(small))
	return []figure{
		timeOver("a tenth of the rows", used, baseline, 10*flat),
		memoryOver("its", "a tenth of the rows", used, baseline),
		peakMemory("its", used, localMemoryMiB),
	}, err
}

// resumeLate fails a load at 90% by a constraint, which leaves no lease to wait
// out. The cost of resuming is the time until the first new row.
func resumeLate(r *rig) ([]figure, error) {
	in, err := r.input(shape{rows: 10 * r.rows})
	if err != nil {
		return nil, err
	}
	var untilFirstRow usage
	used, baseline, err := r.compare(r.intoCustomers(in.sum, func() (used usage, err error) {
		if _, err := r.launchLoad(in).wait(); err == nil || !strings.Contains(err.Error(), "too_far") {
			return used, errors.Join(errors.New("the first load did not fail at the constraint"), err)
		}
		if err := r.exec("ALTER TABLE customers DROP CONSTRAINT too_far, ALTER arrived SET DEFAULT clock_timestamp()", "CHECKPOINT"); err != nil {
			return used, err
		}
		began := time.Now()
		if used, err = r.launchLoad(in).expect(allWritten(in.sum.rows)); err != nil {
			return used, err
		}
		first, err := r.number("SELECT extract(epoch FROM min(arrived)) * 1e6 FROM customers")
		untilFirstRow.wall = time.UnixMicro(int64(first)).Sub(began)
		return used, errors.Join(err, r.exec("ALTER TABLE customers DROP arrived"))
	}, fmt.Sprintf(`ALTER TABLE customers ADD arrived timestamptz, ADD CONSTRAINT too_far CHECK ("index" <= %d)`, 9*r.rows)), r.load(in))

	resuming := timeOver("a whole load", untilFirstRow, baseline, 0.1)
	resuming.label = "time to the first new row over a whole load"
	return []figure{resuming, timeOver("a whole load, with the last 10%", used, baseline, 0)}, err
}

const checkpointInterval = 10 * time.Second

// killedHalfway runs the local profile, so the kill takes the broker and the
// workers with the manager.
func killedHalfway(r *rig) ([]figure, error) {
	start := func(rows int) *launch {
		return r.launch(r.tranche, "load", "fake:"+strconv.Itoa(rows), "--table", "people", "--db", r.db,
			"--checkpoint-interval", checkpointInterval.String(), "--checkpoint-retain", "100000")
	}
	if err := r.reset(); err != nil {
		return nil, err
	}
	short, err := start(r.rows).expect(allWritten(r.rows))
	if err == nil {
		err = r.reset()
	}
	if err != nil {
		return nil, err
	}

	rows := 100 * r.rows
	first := start(rows)
	err = first.await("half of the rows were seen (is -rows too small?)", time.Second, processTimeout, func() (bool, error) {
		written, err := r.number("SELECT coalesce(sum(n_tup_ins), 0) FROM pg_stat_user_tables WHERE relname = 'people'")
		return written >= float64(rows/2), err
	})
	if err != nil {
		return nil, err
	}
	killed := first.kill()
	resumed, err := start(rows).expect(allWritten(rows))
	if err != nil {
		return nil, err
	}
	if err := r.checkPeople(rows); err != nil {
		return nil, err
	}
	gap, err := r.number(`SELECT extract(epoch FROM max(gap)) FROM (
		SELECT c.end_time - lag(c.end_time, 1, s.start_time) OVER (PARTITION BY step_execution_id ORDER BY checkpoint_id) AS gap
		FROM tranche_checkpoint c JOIN batch_step_execution s USING (step_execution_id) WHERE upper(c.status) = 'COMPLETED') gaps`)
	peak := usage{peakMiB: max(killed.peakMiB, resumed.peakMiB)}
	return []figure{
		{label: "time of both runs, with the lease", unit: "s", value: (killed.wall + resumed.wall).Seconds()},
		{label: "longest time between checkpoints", unit: "s", value: gap, atMost: 2 * checkpointInterval.Seconds()},
		memoryOver("its", "a hundredth of the rows", peak, short),
		peakMemory("its", peak, localMemoryMiB),
	}, err
}

// checkPeople compares checksums of the ids, as counting distinct ones would
// need as much disk again. The table has no key to hide a repeat.
func (r *rig) checkPeople(rows int) error {
	return r.verify("the ids are consecutive, each once", fmt.Sprintf(`
		WITH got AS (SELECT count(*) AS n, min(id)::bigint AS low, sum(hashint8(id)) AS hash FROM people)
		SELECT n = %d AND hash = (SELECT sum(hashint8(id)) FROM (SELECT generate_series(low, low + n - 1) AS id) ids) FROM got`, rows))
}

// pastLoads fills the job tables with {N} completed loads.
const pastLoads = `
	CREATE TEMPORARY VIEW past AS SELECT n, md5(n::text) AS key, localtimestamp - ({N} - n) * interval '1 min' AS at FROM generate_series(1, {N}) n;
	INSERT INTO batch_job_instance SELECT n, 0, 'load', key FROM past;
	INSERT INTO batch_job_execution SELECT n, 2, n, at, at, at, 'COMPLETED', 'COMPLETED', '', at FROM past;
	INSERT INTO batch_job_execution_params SELECT n, 'file', 'java.lang.String', '/data/' || key, 'Y' FROM past;
	INSERT INTO batch_job_execution_context SELECT n, '{}' FROM past;
	INSERT INTO batch_step_execution SELECT n, 2, 'load', n, at, at, at, 'COMPLETED', 1, 100, 0, 100, 0, 0, 0, 0, 'COMPLETED', '', at FROM past;
	INSERT INTO batch_step_execution_context SELECT n, '{}' FROM past;
	INSERT INTO tranche_execution (job_execution_id, job_instance_id, job_name, instance_token, family_key, run_number,
		content_key, target, launch, manager, unfinished) SELECT n, n, 'load', key, key, 0, key, '', '{}', 'bench', false FROM past;
	INSERT INTO tranche_step (step_id, instance_token, step_name, generation, epoch, state) SELECT key, key, 'load', 0, n, 'done' FROM past;
	INSERT INTO tranche_tally SELECT key, n, 100, 0, 0, 0, 0, 1, 0 FROM past;
	INSERT INTO tranche_checkpoint SELECT n, 1, 'final', 'COMPLETED', 100, 1, at FROM past;
	SELECT setval(name, {N}) FROM unnest('{batch_job_seq,batch_job_execution_seq,batch_step_execution_seq}'::regclass[]) name`

func longHistory(r *rig) ([]figure, error) {
	in, err := r.input(shape{rows: 100})
	if err != nil {
		return nil, err
	}
	run := func() (usage, error) { return r.launchLoad(in).expect(allWritten(in.sum.rows)) }
	used, baseline, err := r.compare(
		r.intoCustomers(in.sum, run, strings.ReplaceAll(pastLoads, "{N}", strconv.Itoa(r.rows)), "VACUUM ANALYZE"),
		r.intoCustomers(in.sum, run, "VACUUM ANALYZE"))
	return []figure{timeOver("no history, for 100 rows", used, baseline, flat)}, err
}
