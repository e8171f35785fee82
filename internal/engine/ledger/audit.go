package ledger

import (
	"context"
	"sort"
	"time"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/sqldb"
)

// Audit is what the ledger knows of some chunks of an open step.
type Audit struct {
	// Spans are those of their rows and of all later parts, in input order.
	Spans     []checkpoint.Span
	Incidents []Incident
	// Watermark is read after the rows, so a committed chunk is either among
	// them or before it.
	Watermark int64
}

// Reached returns the position before which an audited chunk's records are
// committed: its start, its end, or the end of one of its parts.
func (s Audit) Reached(chunk checkpoint.Span) int64 {
	reached := max(chunk.Start, s.Watermark)
	if before := sort.Search(len(s.Spans), func(i int) bool { return s.Spans[i].Start >= chunk.End() }); before > 0 {
		reached = max(reached, s.Spans[before-1].End())
	}
	return min(reached, chunk.End())
}

// Incident is a chunk that has not gone smoothly.
type Incident struct {
	Seq int64 `db:"seq"`
	// Attempts counts the workers that began an attempt at the chunk and never ended it.
	Attempts int `db:"attempts"`
	// Failure is set if the chunk has failed for good.
	Failure sqldb.JSON[*Failure] `db:"failure"`
}

// Audit looks the chunks up. It fails with ErrFenced unless the step is open
// to this epoch.
func (ref StepRef) Audit(ctx context.Context, seqs []int64) (Audit, error) {
	const ofEpoch = ` WHERE step_id = $1 AND epoch = $2 AND `
	listed := `seq IN (` + sqldb.Integers(seqs) + `)`
	return sqldb.View(ctx, ref.DB, func(ctx context.Context, tx sqldb.Tx) (s Audit, err error) {
		s.Spans, err = sqldb.Select[checkpoint.Span](ctx, tx, `SELECT position, records FROM meta.tranche_chunk`+ofEpoch+`(seq < 0 OR `+listed+`) ORDER BY position`, ref.Step, ref.Epoch)
		if err != nil {
			return s, err
		}
		s.Incidents, err = sqldb.Select[Incident](ctx, tx, `SELECT seq, attempts, failure FROM meta.tranche_trouble`+ofEpoch+listed+` ORDER BY seq`, ref.Step, ref.Epoch)
		if err != nil {
			return s, err
		}
		for _, incident := range s.Incidents {
			ref.findLocalCause(incident.Failure.V)
		}
		fence, err := ref.checkFence(ctx, tx)
		s.Watermark = fence.Watermark
		return s, err
	})
}

// CheckOpen fails with ErrFenced unless the step is open to this epoch.
func (ref StepRef) CheckOpen(ctx context.Context) error {
	_, err := sqldb.View(ctx, ref.DB, ref.checkFence)
	return err
}

// BeginAttempt notes that a worker is starting on a chunk, so that its death is
// counted. EndAttempt takes the note back.
func (ref StepRef) BeginAttempt(ctx context.Context, seq int64) error {
	return ref.DB.RunShort(ctx, `
		INSERT INTO meta.tranche_trouble AS t (step_id, epoch, seq, attempts) VALUES ($1, $2, $3, 1)
		ON CONFLICT (step_id, epoch, seq) DO UPDATE SET attempts = t.attempts + 1`, ref.Step, ref.Epoch, seq)
}

// EndAttempt notes that the worker has survived the chunk.
func (ref StepRef) EndAttempt(ctx context.Context, seq int64) error {
	return ref.DB.RunShort(ctx, `DELETE FROM meta.tranche_trouble WHERE step_id = $1 AND epoch = $2 AND seq = $3 AND failure IS NULL`, ref.Step, ref.Epoch, seq)
}

// Fail records that a chunk has failed for good. The first cause is kept.
func (ref StepRef) Fail(ctx context.Context, seq int64, failure Failure) error {
	ref.leaveLocalCause(failure)
	return ref.DB.RunShort(ctx, `
		INSERT INTO meta.tranche_trouble AS t (step_id, epoch, seq, failure) VALUES ($1, $2, $3, $4)
		ON CONFLICT (step_id, epoch, seq) DO UPDATE SET failure = coalesce(t.failure, $4)`,
		ref.Step, ref.Epoch, seq, sqldb.JSON[Failure]{V: failure})
}

// Reserve books the next stretch of a rate-limited step's time, which all its
// workers share, and returns how long it is until that stretch begins.
func (ref StepRef) Reserve(ctx context.Context, stretch time.Duration) (wait time.Duration, err error) {
	now := ref.DB.Dialect.UnixMillis() + ` * 1000`
	err = ref.DB.ShortTx(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		micros, err := sqldb.Get[int64](ctx, tx, `
			INSERT INTO meta.tranche_pace AS t (step_id, next_at) VALUES ($1, `+now+` + $2)
			ON CONFLICT (step_id) DO UPDATE SET next_at = `+ref.DB.Dialect.Greatest(`t.next_at + $2`, `excluded.next_at`)+`
			RETURNING next_at - $2 - `+now, ref.Step, stretch.Microseconds())
		wait = time.Duration(micros) * time.Microsecond
		return err
	})
	return wait, err
}
