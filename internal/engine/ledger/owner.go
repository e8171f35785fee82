package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/sqldb"
)

// Owner is a manager's hold on a step. Each of its transactions starts by
// locking the step row, and fails with ErrFenced if a later epoch has it.
type Owner struct {
	StepRef
	// LockWait bounds each wait for a lock in the user's own statements.
	LockWait time.Duration
}

// A Change edits a step in a fenced transaction.
type Change func(ctx context.Context, tx sqldb.Tx, step *Step) error

// Update applies change and saves the step, which it returns. A step that is
// done is returned as it is.
func (o Owner) Update(ctx context.Context, change Change) (Step, error) {
	return o.update(ctx, o.DB.Write, change)
}

// WhileOwning is Update, in a [sqldb.DB.ShortTx], for statements that neither read nor change
// the step. The database itself tests the epoch, so those that are queued take one round trip.
func (o Owner) WhileOwning(ctx context.Context, write func(context.Context, sqldb.Tx) error) error {
	err := o.DB.ShortTx(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		if err := tx.Queue(ctx, o.DB.Dialect.BeginManager(o.tag(), o.LockWait)); err != nil {
			return err
		}
		lock := fmt.Sprintf(`UPDATE meta.tranche_step SET epoch = epoch WHERE step_id = %s AND epoch = %d AND state <> 'done'`, o.DB.Dialect.Literal(o.Step), o.Epoch)
		if err := tx.QueueChange(ctx, lock); err != nil {
			return err
		}
		return write(ctx, tx)
	})
	if sqldb.CauseOf(err) == sqldb.NoRowChanged { // only the row tells why
		_, err = o.update(ctx, o.DB.ShortTx, func(ctx context.Context, tx sqldb.Tx, _ *Step) error { return write(ctx, tx) })
	}
	return err
}

// A transactor runs a function in a write transaction.
type transactor func(context.Context, func(context.Context, sqldb.Tx) error) error

func (o Owner) update(ctx context.Context, transact transactor, change Change) (Step, error) {
	return o.fenced(ctx, transact, o.LockWait, func(ctx context.Context, tx sqldb.Tx, step *Step) error {
		if step.State == Done {
			return nil
		}
		if step.Epoch != o.Epoch {
			return errPutBack
		}
		return change(ctx, tx, step)
	})
}

func (o Owner) fenced(ctx context.Context, transact transactor, lockWait time.Duration, change Change) (step Step, err error) {
	err = transact(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		if err := tx.Queue(ctx, o.DB.Dialect.BeginManager(o.tag(), lockWait)); err != nil {
			return err
		}
		if step, err = o.lockStep(ctx, tx); err != nil {
			return err
		}
		if err := change(ctx, tx, &step); err != nil {
			return err
		}
		return saveStep(ctx, tx, step)
	})
	return step, err
}

func (o Owner) lockStep(ctx context.Context, tx sqldb.Tx) (Step, error) {
	step, err := readStep(ctx, tx, o.Step, o.DB.Dialect.LockRow())
	if err == nil && step.Epoch > o.Epoch {
		err = ErrFenced
	}
	return step, err
}

func saveStep(ctx context.Context, tx sqldb.Tx, step Step) error {
	return tx.Queue(ctx, `
		UPDATE meta.tranche_step SET epoch = $2, state = $3, prepared = $4, watermark = $5, checkpoint = $6, orders = $7, context = $8
		WHERE step_id = $1`,
		step.ID, step.Epoch, string(step.State), step.Prepared, step.Checkpoint.V.Watermark(), step.Checkpoint, step.Spec, step.Context)
}

// Look runs a read-only transaction in which a writer looks around: it
// may sit idle while the input is examined, but not wait for a lock forever.
func (o Owner) Look(ctx context.Context, fn func(context.Context, sqldb.Tx) error) error {
	return o.DB.ReadWith(ctx, o.DB.Dialect.BeginManager(o.tag(), o.LockWait)+o.DB.Dialect.AllowIdle(), fn)
}

// fenceGrace is how long transactions in flight may hold the fence up before
// they are ended. Ending one costs no more than its work.
const fenceGrace = 500 * time.Millisecond

// Fence makes this epoch the step's owner and closes the step, so that no chunk
// can commit once it returns. It takes every chunk row into the checkpoint, or
// discards them if they are provisional. Taking a step over and ending it are the same act.
func (o Owner) Fence(ctx context.Context) (Step, error) {
	return o.fence(ctx, o.Epoch)
}

// Retire is Fence on behalf of a dead manager: it also shuts out this epoch
// itself, in case the manager was only frozen.
func (o Owner) Retire(ctx context.Context) (Step, error) {
	return o.fence(ctx, o.Epoch+1)
}

func (o Owner) fence(ctx context.Context, owner int64) (Step, error) {
	ctx, cancel := context.WithTimeout(ctx, sqldb.Timeout)
	defer cancel()
	step, err := o.fenced(ctx, o.DB.ShortTx, fenceGrace, func(ctx context.Context, tx sqldb.Tx, step *Step) error {
		if err := tx.Queue(ctx, lockSQL(tx, o.fenceKey(), sqldb.Exclusive)); err != nil {
			return err
		}
		step.Epoch = owner
		if step.State == Done {
			return nil
		}
		step.State = Closed
		chunks, err := chunkRows(ctx, tx, step.ID)
		if err != nil {
			return err
		}
		if step.Spec.V.Provisional {
			err = discardRows(ctx, tx, step, chunks)
		} else {
			step.Checkpoint.V = step.Checkpoint.V.FoldAll(spansOf(chunks))
			err = foldRows(ctx, tx, step.ID, chunks)
		}
		if err != nil {
			return err
		}
		return deleteFrom(ctx, tx, step.ID, "tranche_trouble", "tranche_parcel", "tranche_pace")
	})
	if lockTimedOut(err) {
		if _, denied := o.Evict(ctx, 0); denied != nil {
			return step, fmt.Errorf("%w, and the transactions in the way cannot be ended (%s); give the manager the workers' role, or pg_signal_backend", err, denied.Error())
		}
	}
	return step, err
}

// Fold moves the step's watermark over the chunks that adjoin it, and
// deletes their rows.
func Fold(ctx context.Context, tx sqldb.Tx, step *Step) error {
	chunks, err := chunkRows(ctx, tx, step.ID)
	if err != nil {
		return err
	}
	step.Checkpoint.V = step.Checkpoint.V.Fold(spansOf(chunks))
	watermark, passed := step.Checkpoint.V.Watermark(), 0
	for passed < len(chunks) && chunks[passed].Start < watermark {
		passed++
	}
	if err := foldRows(ctx, tx, step.ID, chunks[:passed]); err != nil {
		return err
	}
	if err := joinParts(ctx, tx, step.ID, chunks[passed:]); err != nil {
		return err
	}
	return tx.Queue(ctx, `DELETE FROM meta.tranche_parcel WHERE step_id = $1 AND position < $2`, step.ID, watermark)
}

type chunkRow struct {
	Epoch int64 `db:"epoch"`
	Seq   int64 `db:"seq"`
	checkpoint.Span
	tally.Counts
}

// chunkRows returns a step's chunk rows in input order. They are all of one
// epoch, because moving the fence folds them.
func chunkRows(ctx context.Context, tx sqldb.Tx, step string) ([]chunkRow, error) {
	return sqldb.Select[chunkRow](ctx, tx, `
		SELECT epoch, seq, position, records, vacant, digest, first_key, last_key, `+countColumns+`
		FROM meta.tranche_chunk WHERE step_id = $1 ORDER BY position`, step)
}

func spansOf(chunks []chunkRow) []checkpoint.Span {
	spans := make([]checkpoint.Span, len(chunks))
	for i, c := range chunks {
		spans[i] = c.Span
	}
	return spans
}

// foldRows replaces a step's first chunk rows by their sum.
func foldRows(ctx context.Context, tx sqldb.Tx, step string, chunks []chunkRow) error {
	if len(chunks) == 0 {
		return nil
	}
	if err := markFilesLoaded(ctx, tx, step); err != nil {
		return err
	}
	var sum tally.Counts
	for _, c := range chunks {
		sum = sum.Plus(c.Counts)
	}
	last := chunks[len(chunks)-1]
	if err := addTally(ctx, tx, step, last.Epoch, sum); err != nil {
		return err
	}
	return tx.Queue(ctx, `DELETE FROM meta.tranche_chunk WHERE step_id = $1 AND position <= $2`, step, last.Start)
}

func addTally(ctx context.Context, tx sqldb.Tx, step string, epoch int64, sum tally.Counts) error {
	return tx.Queue(ctx, `
		INSERT INTO meta.tranche_tally AS t (step_id, epoch, `+countColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (step_id, epoch) DO UPDATE SET written = t.written + $3, filtered = t.filtered + $4, read_skips = t.read_skips + $5,
			process_skips = t.process_skips + $6, write_skips = t.write_skips + $7, commits = t.commits + $8, rollbacks = t.rollbacks + $9`,
		step, epoch, sum.Written, sum.Filtered, sum.ReadSkips, sum.ProcessSkips, sum.WriteSkips, sum.Commits, sum.Rollbacks)
}
