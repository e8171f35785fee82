package ledger

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/sqldb"
)

var (
	// ErrHeld says that another transaction is working on the chunk.
	ErrHeld = errors.New("another worker's transaction holds the chunk")
	// ErrCommitted says that a chunk, or its first part, has been committed before.
	ErrCommitted = errors.New("the chunk is already committed")
	// ErrGap says that the part before a claimed one is missing, as after a failover
	// that lost a commit.
	ErrGap = errors.New("the chunk's previous part is not committed")
)

// claimWait bounds the wait for a rival's transaction, which may be frozen.
const claimWait = 2 * time.Second

// A Claim is a chunk that a worker is about to commit.
type Claim struct {
	Seq    int64
	Span   checkpoint.Span
	Counts tally.Counts
	// After, in a later part of a range of keys, is the key that it was read from.
	After []byte
}

// PartSeq is the number under which the part of a chunk that starts at position
// is claimed. The first part has the chunk's own, and so shuts out every copy of
// the whole. A later part may only start where a committed one ends, and has a
// number that depends on that alone, so of rivals of any length one commits.
func PartSeq(seq int64, whole checkpoint.Span, position int64) int64 {
	if position == whole.Start {
		return seq
	}
	return -position
}

// Claim records the chunks, which must be in ascending order, as committed by
// tx. If it fails, tx must be rolled back; if not, tx is the only transaction
// that will ever commit them.
func (ref StepRef) Claim(ctx context.Context, tx sqldb.Tx, claims []Claim) error {
	return heldIfTimedOut(ref.claim(ctx, tx, claims, sqldb.Shared))
}

// ClaimExclusive is Claim for a transaction that must not meet any other chunk
// of the step: it waits until theirs have ended, and later ones wait for it.
func (ref StepRef) ClaimExclusive(ctx context.Context, tx sqldb.Tx, claims []Claim) error {
	return heldIfTimedOut(ref.claim(ctx, tx, claims, sqldb.Exclusive))
}

func heldIfTimedOut(err error) error {
	if lockTimedOut(err) {
		return ErrHeld
	}
	return err
}

// claim takes one round trip, in which each statement still sees what was committed
// before it began.
func (ref StepRef) claim(ctx context.Context, tx sqldb.Tx, claims []Claim, mode sqldb.LockMode) error {
	d := tx.DB.Dialect
	deadline, _ := ctx.Deadline() // every transaction has one

	// First the locks, so that the fence cannot move until this transaction ends.
	lock, restoreWait := d.BeginChunk(ref.tag(), sqldb.ChunkLocks{
		Deadline: deadline, WriteKey: ref.writeKey(), WriteMode: mode, FenceKey: ref.fenceKey(), Wait: claimWait,
	})
	if err := tx.Queue(ctx, lock); err != nil {
		return err
	}

	// Then the rows, which settle any race with another copy of a chunk.
	var rows []byte
	for _, c := range claims {
		rows = ref.appendRow(append(rows, ','), d, c)
	}
	tx.Foresee(ctx, func(ctx context.Context) { _, _ = ref.checkFenceAfter(ctx, tx, restoreWait) })
	seqs, err := sqldb.Select[int64](ctx, tx, `
		INSERT INTO meta.tranche_chunk (step_id, epoch, seq, position, records, vacant, digest, `+countColumns+`, first_key, last_key)
		VALUES `+string(rows[1:])+` ON CONFLICT DO NOTHING RETURNING seq`)
	if err != nil {
		return err
	}
	inserted := int64(len(seqs))

	// Only then the step row. An insert also succeeds where a checkpoint has just
	// deleted the chunk's earlier row, and only a later look at the watermark
	// shows that.
	fence, err := ref.checkFenceAfter(ctx, tx, restoreWait)
	if err == nil && (inserted < int64(len(claims)) || claims[0].Span.Start < fence.Watermark) {
		return ErrCommitted
	}
	if err == nil && claims[0].Seq < 0 {
		return ref.checkFollows(ctx, tx, Mark{claims[0].Span.Start, claims[0].After})
	}
	return err
}

func (ref StepRef) appendRow(sql []byte, d sqldb.Expressions, c Claim) []byte {
	sql = append(append(sql, '('), d.Literal(ref.Step)...)
	n := c.Counts
	for _, number := range [...]int64{
		ref.Epoch, c.Seq, c.Span.Start, c.Span.Count, c.Span.Vacant, int64(c.Span.Digest),
		n.Written, n.Filtered, n.ReadSkips, n.ProcessSkips, n.WriteSkips, n.Commits, n.Rollbacks,
	} {
		sql = strconv.AppendInt(append(sql, ','), number, 10)
	}
	for _, key := range [...][]byte{c.Span.FirstKey, c.Span.LastKey} {
		if len(key) == 0 {
			sql = append(sql, ",NULL"...)
		} else {
			sql = d.AppendBytesLiteral(append(sql, ','), key)
		}
	}
	return append(sql, ')')
}

type fenceState struct {
	Epoch     int64 `db:"epoch"`
	State     State `db:"state"`
	Watermark int64 `db:"watermark"`
}

// checkFence fails unless the step is open to this epoch.
func (ref StepRef) checkFence(ctx context.Context, tx sqldb.Tx) (fenceState, error) {
	return ref.checkFenceAfter(ctx, tx, "")
}

func (ref StepRef) checkFenceAfter(ctx context.Context, tx sqldb.Tx, settings string) (fenceState, error) {
	fence, found, err := sqldb.Find[fenceState](ctx, tx, settings+`SELECT epoch, state, watermark FROM meta.tranche_step WHERE step_id = `+tx.DB.Dialect.Literal(ref.Step))
	switch {
	case err != nil:
		return fence, err
	case !found:
		return fence, ErrNoStep
	case fence.Epoch != ref.Epoch || fence.State != Open:
		return fence, ErrFenced
	}
	return fence, nil
}

// Recount corrects a claimed chunk's counts after the writer refused records.
func (ref StepRef) Recount(ctx context.Context, tx sqldb.Tx, c Claim) error {
	return tx.Run(ctx, `UPDATE meta.tranche_chunk SET written = $4, write_skips = $5, rollbacks = $6 WHERE step_id = $1 AND epoch = $2 AND seq = $3`,
		ref.Step, ref.Epoch, c.Seq, c.Counts.Written, c.Counts.WriteSkips, c.Counts.Rollbacks)
}
