package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
)

// Request asks for a new execution.
type Request struct {
	Job string
	// Name, if set, is what the job tables call the instance from now on. It has no
	// part in choosing the instance.
	Name    string
	Entries []param.Entry
	Launch  Launch
	// EarlierKeys are the families that earlier builds would have put it in; see
	// param.Values.EarlierKeys.
	EarlierKeys map[string][]string

	// Content and Replaces are the input's fingerprint.
	Content  string
	Replaces bool
	// Again starts a new instance where the last is complete.
	Again bool
	// AgainImplied says that Again is not the user's word, but follows from the input.
	AgainImplied bool
	// Veto, if set, refuses a launch that would start a new instance.
	Veto error
	// Reopen is a COMPLETED execution whose instance may be resumed all the same.
	Reopen int64
	// Awaited is the execution whose lease this launch has been waiting for.
	Awaited int64
	// Resume names an execution of the instance to go on with.
	Resume int64
	// OnlyIfDead resumes only if that execution is the last and its manager died.
	OnlyIfDead bool
	// Accept may veto resuming from the instance's last execution.
	Accept func(ctx context.Context, last Execution) error

	// Token names the instance in the ledger, if it is new.
	Token   string
	Target  string
	Manager string
	Lease   time.Duration
}

func (r Request) family() string { return param.JobKey(r.Entries) }

func (r Request) name() string { return cmp.Or(r.Name, r.Job) }

// Begin picks the request's instance, takes its lease and creates an execution.
// It does not wait for a lease: while one is held it fails with a [Denial].
func (h History) Begin(ctx context.Context, r Request) (Run, error) {
	// A frozen manager's transactions get the lease's row one after another, and each
	// keeps it until the server ends it. No other error is retried, as it may have committed.
	const patience = time.Minute
	for began := time.Now(); ; {
		run, err := h.begin(ctx, r)
		if sqldb.CauseOf(err) != sqldb.LockTimeout {
			return run, err
		}
		if time.Since(began) > patience {
			return run, errs.Errorf("the job tables have been locked for %s (%w); end the session that holds the lock, and %s", patience, err, errs.RunSameAgain)
		}
	}
}

func (h History) begin(ctx context.Context, r Request) (run Run, err error) {
	err = h.DB.ShortTx(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		if err := tx.Queue(ctx, tx.DB.Dialect.LimitLockWait(sqldb.Timeout/5)); err != nil {
			return err
		}
		// Two kinds of job may share a name, and so its job keys. One order rules out a deadlock.
		for _, job := range slices.Compact([]string{min(r.Job, r.name()), max(r.Job, r.name())}) {
			if err := lockJob(ctx, tx, job); err != nil {
				return err
			}
		}
		chosen, err := chooseInstance(ctx, tx, r)
		if err != nil {
			return err
		}
		run = Run{History: h, Token: r.Token, lease: r.Lease}
		r.Launch.Started = timestamp()
		run.InstanceStarted = r.Launch.Started
		if last := chosen.last; last != nil {
			run.InstanceStarted = cmp.Or(last.Launch.V.InstanceStarted, run.InstanceStarted)
			run.Instance, run.Token, run.Previous, chosen.run = last.Instance, last.Token, last.ID, last.Run
			run.PreviousDied = last.Status.Active()
			if err := takeOver(ctx, tx, r, *last); err != nil {
				return err
			}
		}
		return run.create(ctx, tx, r, chosen.run)
	})
	return run, err
}

func timestamp() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// lockJob puts the launches of one job in a line. They are brief, and which
// instance one belongs to is not known until it has looked.
func lockJob(ctx context.Context, tx sqldb.Tx, job string) error {
	return tx.Queue(ctx, tx.DB.Dialect.Lock("$1", sqldb.Exclusive), int64(xxh3.HashString("tranche job "+job)>>1))
}

func takeOver(ctx context.Context, tx sqldb.Tx, r Request, last Execution) error {
	if err := revokeLease(ctx, tx, last); err != nil {
		return err
	}
	if err := r.Accept(ctx, last); err != nil {
		return &Denial{err, last}
	}
	if err := logKilled(ctx, tx, last); err != nil {
		return err
	}
	if r.Name != "" && r.Name != last.Name {
		if err := rename(ctx, tx, last.Instance, r.Name); err != nil {
			return err
		}
	}
	return tx.Run(ctx, `UPDATE meta.tranche_execution SET unfinished = false WHERE job_execution_id = $1`, last.ID)
}

// rename leaves the instance as it is if another has that name and its job key.
func rename(ctx context.Context, tx sqldb.Tx, instance int64, name string) error {
	return tx.Run(ctx, `
		UPDATE meta.batch_job_instance AS i SET job_name = $2, version = version + 1
		WHERE job_instance_id = $1 AND NOT EXISTS (SELECT 1 FROM meta.batch_job_instance o WHERE o.job_name = $3 AND o.job_key = i.job_key)`,
		instance, name, name)
}

func (run *Run) create(ctx context.Context, tx sqldb.Tx, r Request, number int64) error {
	r.Launch.InstanceStarted = run.InstanceStarted
	run.launch = r.Launch
	instance, args := `$1`, []any{run.Instance}
	if run.IsFirst() {
		instance, args = `(SELECT job_instance_id FROM meta.batch_job_instance WHERE job_name = $1 AND job_key = $2)`,
			[]any{r.name(), param.JobKey(param.WithRunNumber(r.Entries, number))}
		if err := addInstance(ctx, tx, args); err != nil {
			return err
		}
	}
	if err := run.addExecution(ctx, tx, instance, args); err != nil {
		return err
	}
	for _, e := range param.WithRunNumber(r.Entries, number) {
		identifying := map[bool]string{true: "Y", false: "N"}[e.Identifying]
		err := tx.Queue(ctx, `
			INSERT INTO meta.batch_job_execution_params (job_execution_id, parameter_name, parameter_type, parameter_value, identifying)
			VALUES ($1, $2, $3, $4, $5)`, run.ID, e.Name, e.JavaType, sqldb.Text(e.Value, longText), identifying)
		if err != nil {
			return err
		}
	}
	if err := tx.Queue(ctx, `INSERT INTO meta.batch_job_execution_context (job_execution_id, short_context) VALUES ($1, '{}')`, run.ID); err != nil {
		return err
	}
	// A purge that also reset the sequences leaves rows here under reused ids.
	if err := tx.Queue(ctx, `DELETE FROM meta.tranche_execution WHERE job_execution_id = $1`, run.ID); err != nil {
		return err
	}
	return tx.Queue(ctx, `
		INSERT INTO meta.tranche_execution (job_execution_id, job_instance_id, job_name, instance_token, family_key, run_number,
			content_key, target, launch, manager, lease_until, unfinished)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, `+tx.DB.Dialect.UnixMillis()+` + $11, true)`,
		run.ID, run.Instance, r.Job, run.Token, r.family(), number,
		r.Content, r.Target, sqldb.JSON[Launch]{V: r.Launch}, r.Manager, r.Lease.Milliseconds())
}

// longText is the size of Spring Batch's message and value columns.
const longText = 2500

func addInstance(ctx context.Context, tx sqldb.Tx, nameAndKey []any) error {
	id, args, err := tx.DB.Dialect.NextID(ctx, tx, "batch_job_instance", nameAndKey)
	if err != nil {
		return err
	}
	return tx.Queue(ctx, `INSERT INTO meta.batch_job_instance (job_instance_id, version, job_name, job_key) VALUES (`+id+`, 0, $1, $2)`, args...)
}

// addExecution sets the run's ids. instance is the SQL for that of its instance.
func (run *Run) addExecution(ctx context.Context, tx sqldb.Tx, instance string, args []any) error {
	id, args, err := tx.DB.Dialect.NextID(ctx, tx, "batch_job_execution", args)
	if err != nil {
		return err
	}
	now := tx.DB.Dialect.LocalTime()
	added, err := sqldb.Get[struct{ ID, Instance int64 }](ctx, tx, `
		INSERT INTO meta.batch_job_execution (job_execution_id, version, job_instance_id, create_time, start_time, status, exit_code, exit_message, last_updated)
		VALUES (`+id+`, 0, `+instance+`, `+now+`, `+now+`, 'STARTING', 'UNKNOWN', '', `+now+`)
		RETURNING job_execution_id AS id, job_instance_id AS instance`, args...)
	run.ID, run.Instance = added.ID, added.Instance
	return err
}
