package ledger

import (
	"context"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/sqldb"
)

// StepRef is a step as one epoch sees it. Its Step must be 32 hex digits.
type StepRef struct {
	Ledger
	Step  string
	Epoch int64
}

// keyOf hashes a name to a bigint. Keys are stored, and releases must agree on
// their locks, so it can never change.
func keyOf(name string) int64 { return int64(xxh3.HashString(name) >> 1) }

// fenceKey names the fence's lock. Chunks hold it shared, and whoever moves the
// fence holds it alone. It is not the step row's lock, so that checkpoints and
// chunks never wait for each other.
func (ref StepRef) fenceKey() int64 { return keyOf(ref.Step) }

// writeKey names the lock by which a chunk's transaction keeps the step's others
// out. They all take it first, most of them shared, so that whoever waits for it
// holds nothing that another needs.
func (ref StepRef) writeKey() int64 { return keyOf(ref.Step + " write") }

func (ref StepRef) tag() sqldb.Tag { return sqldb.Tag{Step: ref.Step, Epoch: ref.Epoch} }

// lockSQL takes a lock until the transaction ends.
func lockSQL(tx sqldb.Tx, key int64, mode sqldb.LockMode) string {
	return tx.DB.Dialect.Lock(strconv.FormatInt(key, 10), mode)
}

func lockTimedOut(err error) bool { return sqldb.CauseOf(err) == sqldb.LockTimeout }

// LostToLock reports whether a transaction failed over another's locks.
func LostToLock(err error) bool { return sqldb.CauseOf(err) == sqldb.Deadlock || lockTimedOut(err) }

// Evict ends the step's transactions, a manager's too, of this epoch or an
// earlier one, that are older than age.
func (ref StepRef) Evict(ctx context.Context, age time.Duration) (ended int, err error) {
	return ref.DB.Dialect.Evict(ctx, ref.DB, ref.tag(), age)
}

// EvictOverdue ends the step's chunk transactions that are past their deadline.
// An older release's publish none, and are judged by their age against timeout.
func (ref StepRef) EvictOverdue(ctx context.Context, timeout time.Duration) (ended int, err error) {
	return ref.DB.Dialect.EvictOverdue(ctx, ref.DB, ref.tag(), ref.fenceKey(), timeout)
}

// Blocker describes a session, not one of this epoch's, whose lock one of the
// step's transactions is waiting for. It returns "" if there is none.
func (ref StepRef) Blocker(ctx context.Context) (string, error) {
	return ref.DB.Dialect.Blocker(ctx, ref.DB, ref.tag())
}
