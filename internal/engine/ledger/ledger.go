// Package ledger keeps the truth about which records are committed, in the
// database that they are written to.
//
// A manager acts on a step through an [Owner], and a worker through a [Claim].
// The order of their statements is the protocol; docs/design.md has the reasons.
// A [Writer] is a step's use of one table, by which loads keep out of each other's
// way. What differs between databases comes from a [sqldb.WritableDialect].
package ledger

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// Ledger is the ledger in one database, whose tables must exist.
type Ledger struct {
	DB *sqldb.DB
}

var (
	// ErrFenced says that the step is no longer open to this epoch.
	ErrFenced = errors.New("a later execution has taken the job over")
	// ErrNoStep says that the ledger has no such step.
	ErrNoStep = errors.New("the step is not in the ledger")
)

// State says whether workers may commit a step's chunks.
type State string

// Only an Open step takes chunks. A Done step never changes again.
const (
	Open   State = "open"
	Closed State = "closed"
	Done   State = "done"
)

// Step is one step of one job instance.
type Step struct {
	ID       string `db:"step_id"`
	Instance string `db:"instance_token"`
	Name     string `db:"step_name"`
	Epoch    int64  `db:"epoch"`
	State    State  `db:"state"`
	Prepared bool   `db:"prepared"`

	Checkpoint sqldb.JSON[checkpoint.Checkpoint] `db:"checkpoint"`
	Spec       sqldb.JSON[StepSpec]              `db:"orders"`
	Context    sqldb.JSON[jobctx.Stored]         `db:"context"`
}

const stepColumns = `step_id, instance_token, step_name, epoch, state, prepared, checkpoint, orders, context`

// StepSpec tells workers what to do with a step's chunks, so that a message need
// carry nothing but data.
type StepSpec struct {
	Job     string            `json:"job"`
	Version string            `json:"version"`
	Params  map[string]string `json:"params,omitempty"`
	// Step is the name that Job has for the step, if the manager's job is another.
	Step string `json:"step,omitempty"`
	// Origin is set in a job that is made of commands, where SkipScope names the steps
	// that share a skip limit.
	Origin    Origin `json:"origin,omitzero"`
	SkipScope string `json:"skip_scope,omitempty"`
	// Within has the items that the step was made for, the outermost first.
	Within []Item `json:"within,omitempty"`
	// Targets are the files and tables that such a step writes, and whether it replaces what each holds.
	Targets map[string]bool `json:"targets,omitempty"`
	// Instance is the job instance's id in the repository.
	Instance int64 `json:"instance,omitempty"`
	// Resumed says that an earlier execution opened the step too.
	Resumed bool `json:"resumed,omitempty"`
	// Database is the one that the manager opened the step in, and so differs
	// from a copy's own identity. Older releases leave it out.
	Database sqldb.Identity `json:"database,omitzero"`
	// Parts says that the manager lets a chunk be committed in parts.
	Parts bool `json:"parts,omitempty"`
	// NamesPartitions says that the reader is read as a chunk.Partitioner.
	NamesPartitions bool `json:"names_partitions,omitempty"`
	// ChunkRecords is the most records in a chunk, for workers that read partitions.
	ChunkRecords int64 `json:"chunk_records,omitempty"`
	// Replaces says that the step's records take the place of its target's old rows.
	Replaces bool `json:"replaces,omitempty"`
	// Provisional says that the chunks' output is in the manager's memory, so that they
	// count only once a checkpoint has passed them.
	Provisional bool `json:"provisional,omitempty"`

	SkipLimit    int64         `json:"skip_limit,omitempty"`
	RetryLimit   int           `json:"retry_limit,omitempty"`
	ChunkTimeout time.Duration `json:"chunk_timeout_ns,omitempty"`
	Rate         float64       `json:"rate,omitempty"`

	// ItemFields are the fields of a typed item that its digest covers.
	ItemFields []string `json:"item_fields,omitempty"`
}

// An Item is one of those that the ForEach named Of has listed.
type Item struct {
	Of   string `json:"of"`
	Name string `json:"name"`
}

// An Origin is what a user wrote to get a step, such as an entry of a job file.
type Origin struct {
	Name string `json:"name"`
	// Digest changes with whatever in it shapes the data.
	Digest string `json:"digest,omitempty"`
}

// RejectTotal names the count that the step's rejects are added to.
func (s Step) RejectTotal() string {
	if s.Spec.V.SkipScope == "" {
		return s.Instance
	}
	return s.Instance + "/" + s.Spec.V.SkipScope
}

// NewID returns 32 random hex digits.
func NewID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	return hex.EncodeToString(id[:])
}

// Identify returns the identity of the ledger's database.
func (l Ledger) Identify(ctx context.Context) (sqldb.Identity, error) {
	return sqldb.View(ctx, l.DB, l.DB.Dialect.Identify)
}

// Registration names a step that the ledger must have.
type Registration struct {
	Name string
	// Again asks for a fresh row if the step is done.
	Again bool
}

// A Launch is an execution of an instance.
type Launch struct {
	Instance string
	Epoch    int64
	// First says that the instance is new.
	First bool
}

// Register adds the rows that an instance lacks, and returns its current steps. A new row
// is closed and of the launch's epoch, as the fence would leave it.
func (l Ledger) Register(ctx context.Context, launch Launch, wanted []Registration) (steps []Step, err error) {
	err = l.DB.ShortTx(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		if launch.First {
			if err := noteLaunch(ctx, tx, launch.Instance); err != nil {
				return err
			}
		}
		for _, step := range wanted {
			// ON CONFLICT alone would wait for whoever is updating the row. That may be a
			// frozen manager, which only the fence removes.
			err := tx.Queue(ctx, `
				INSERT INTO meta.tranche_step (step_id, instance_token, step_name, generation, epoch)
				SELECT $1, $2, $3, wanted.generation, $5 FROM (
					SELECT count(*) AS generation FROM meta.tranche_step WHERE instance_token = $2 AND step_name = $3 AND state = 'done' AND $4
				) AS wanted
				WHERE NOT EXISTS (SELECT 1 FROM meta.tranche_step WHERE instance_token = $2 AND step_name = $3 AND generation = wanted.generation)
				ON CONFLICT DO NOTHING`, NewID(), launch.Instance, step.Name, step.Again, launch.Epoch)
			if err != nil {
				return err
			}
		}
		steps, err = currentSteps(sqldb.Committing(ctx), tx, launch.Instance)
		return err
	})
	return steps, err
}

// Steps returns the newest row of each of an instance's steps.
func (l Ledger) Steps(ctx context.Context, instance string) ([]Step, error) {
	return sqldb.View(ctx, l.DB, func(ctx context.Context, tx sqldb.Tx) ([]Step, error) {
		return currentSteps(ctx, tx, instance)
	})
}

// currentSteps are in the order of their names' bytes, whatever the database's collation.
func currentSteps(ctx context.Context, tx sqldb.Tx, instance string) ([]Step, error) {
	steps, err := sqldb.Select[Step](ctx, tx, `
		SELECT `+stepColumns+` FROM meta.tranche_step s WHERE instance_token = $1 AND generation =
			(SELECT max(generation) FROM meta.tranche_step WHERE instance_token = $1 AND step_name = s.step_name)`, instance)
	slices.SortFunc(steps, func(a, b Step) int { return strings.Compare(a.Name, b.Name) })
	return steps, err
}

// Completed returns the names of the instance's steps that have been done, even
// if they have since been registered to run again.
func (l Ledger) Completed(ctx context.Context, instance string) ([]string, error) {
	return sqldb.ViewRows[string](ctx, l.DB, `SELECT DISTINCT step_name FROM meta.tranche_step WHERE instance_token = $1 AND state = 'done'`, instance)
}

// Step returns one step, or ErrNoStep.
func (l Ledger) Step(ctx context.Context, id string) (Step, error) {
	return sqldb.View(ctx, l.DB, func(ctx context.Context, tx sqldb.Tx) (Step, error) {
		return readStep(ctx, tx, id, "")
	})
}

func readStep(ctx context.Context, tx sqldb.Tx, id, locking string) (Step, error) {
	step, found, err := sqldb.Find[Step](ctx, tx, `SELECT `+stepColumns+` FROM meta.tranche_step WHERE step_id = $1`+locking, id)
	if err == nil && !found {
		err = ErrNoStep
	}
	return step, err
}

// Tally is what one execution committed in one step.
type Tally struct {
	Step  string `db:"step_name"`
	Epoch int64  `db:"epoch"`
	tally.Counts
}

const (
	countColumns = `written, filtered, read_skips, process_skips, write_skips, commits, rollbacks`
	countSums    = `sum(written) AS written, sum(filtered) AS filtered, sum(read_skips) AS read_skips,
		sum(process_skips) AS process_skips, sum(write_skips) AS write_skips, sum(commits) AS commits, sum(rollbacks) AS rollbacks`
)

// Tallies returns all that an instance has committed.
func (l Ledger) Tallies(ctx context.Context, instance string) ([]Tally, error) {
	const ofInstance = ` JOIN meta.tranche_step s USING (step_id) WHERE s.instance_token = $1`
	return sqldb.ViewRows[Tally](ctx, l.DB, `
		SELECT step_name, epoch, `+countSums+` FROM (
			SELECT s.step_name, t.epoch, `+countColumns+` FROM meta.tranche_tally t`+ofInstance+`
			UNION ALL
			SELECT s.step_name, t.epoch, `+countColumns+` FROM meta.tranche_chunk t`+ofInstance+`
		) AS counts GROUP BY step_name, epoch`, instance)
}

// Written returns how many records a fenced step has written.
func Written(ctx context.Context, tx sqldb.Tx, step string) (int64, error) {
	return sqldb.Get[int64](ctx, tx, `SELECT coalesce(sum(written), 0) FROM meta.tranche_tally WHERE step_id = $1`, step)
}
