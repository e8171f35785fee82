package ledger

import (
	"bytes"
	"context"
	"hash/crc32"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// An Outbox is how far a writer has got in sending its parts to another server. It is
// stored, so fields may be added but not changed.
type Outbox struct {
	// Table names the destination, with no secret.
	Table string `json:"table"`
	// ID is random, and is in every label. Batches counts those.
	ID      string `json:"id"`
	Batches int64  `json:"batches"`
	// Delivered is all that the server has confirmed. Passed is the same, unless the step has
	// started over: its parts are then held to Delivered and dropped, until they have caught up.
	Delivered Extent `json:"delivered"`
	Passed    Extent `json:"passed"`
	// Sealed is the one batch that may be on its way.
	Sealed *Batch `json:"sealed,omitempty"`
	// Refused is the label of a batch that the server would not take, until the next is sealed.
	// It is set only if the step may start over.
	Refused string `json:"refused,omitempty"`
	// Diverged says that Passed has come out otherwise than Delivered.
	Diverged bool `json:"diverged,omitempty"`
	// Input is a digest of what the last launch read, if there is one.
	Input string `json:"input,omitempty"`
}

// MayRebuild reports that the staged rows are in doubt, so that a change of input or
// parameters has the step start over, where it would otherwise be refused.
func (o Outbox) MayRebuild() bool { return o.Refused != "" || o.Diverged }

// An Extent identifies the start of a writer's output, which has a row on each line.
type Extent struct {
	Rows  int64  `json:"rows"`
	Bytes int64  `json:"bytes"`
	Sum   uint32 `json:"sum"`
}

// Plus returns the extent with more output.
func (e Extent) Plus(output []byte) Extent {
	return Extent{e.Rows + int64(bytes.Count(output, []byte{'\n'})), e.Bytes + int64(len(output)), crc32.Update(e.Sum, crc32.IEEETable, output)}
}

// A Batch is the output after [Outbox.Delivered], up to Through.
type Batch struct {
	Label   string `json:"label"`
	Through Extent `json:"through"`
	// End is the position that its parts are before. It is 0 once a start over has taken them.
	End int64 `json:"end"`
	// First is the start of its first row, for an operator to look for.
	First string `json:"first"`

	// Sent says that all of it has been sent at some time, InDoubt that it may then have
	// committed, and Committed that it has.
	Sent      bool `json:"sent,omitempty"`
	InDoubt   bool `json:"inDoubt,omitempty"`
	Committed bool `json:"committed,omitempty"`
	// Witness had ended before it was last sent. A server forgets the oldest labels first,
	// so while it knows that one, it has not forgotten this.
	Witness Witness `json:"witness,omitzero"`
	// Problem says why only an operator can count it as delivered.
	Problem string `json:"problem,omitempty"`
}

// A Witness is a label, with the state that it ended in.
type Witness struct {
	Label string `json:"label"`
	State string `json:"state"`
	// Began is no later than its load did, by a manager's clock.
	Began time.Time `json:"began"`
}

// Outboxes returns those of a step's writers, or given a writer's own id, only that one's.
func Outboxes(ctx context.Context, tx sqldb.Tx, step string) (all []Outbox, err error) {
	stored, err := sqldb.Select[sqldb.JSON[Outbox]](ctx, tx, `SELECT state FROM meta.tranche_outbox WHERE $1 IN (step_id, substr(step_id, 1, 32)) ORDER BY step_id`, step)
	for _, one := range stored {
		all = append(all, one.V)
	}
	return all, err
}

// Outboxes is the function of that name, in a transaction of its own.
func (l Ledger) Outboxes(ctx context.Context, step string) ([]Outbox, error) {
	return sqldb.View(ctx, l.DB, func(ctx context.Context, tx sqldb.Tx) ([]Outbox, error) { return Outboxes(ctx, tx, step) })
}

// Save must be part of a fenced transaction. The other server would not forget with the ledger, so that is made durable.
func (o Outbox) Save(ctx context.Context, tx sqldb.Tx, writer string) error {
	if err := tx.DB.Dialect.CommitDurably(ctx, tx); err != nil {
		return err
	}
	return tx.Run(ctx, `INSERT INTO meta.tranche_outbox (step_id, state) VALUES ($1, $2) ON CONFLICT (step_id) DO UPDATE SET state = $2`, writer, sqldb.JSON[Outbox]{V: o})
}

// DropOutbox is for the transaction that finishes the writer's step.
func DropOutbox(ctx context.Context, tx sqldb.Tx, writer string) error {
	return deleteFrom(ctx, tx, writer, "tranche_outbox")
}
