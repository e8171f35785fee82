package sqldb

import (
	"context"
	"time"
)

// Locking gives the SQL by which transactions keep each other out, on which the fence
// depends. Statements end with a semicolon, so that several can share a round trip.
// Only a dialect with a single writer may return none.
type Locking interface {
	// Lock takes the lock that key, the SQL for a bigint, names until the transaction ends.
	Lock(key string, mode LockMode) string
	// LockRow follows a SELECT, and keeps others from updating its rows.
	LockRow() string
	// SkipLocked is like LockRow, but leaves out the rows that others have locked.
	SkipLocked() string

	// BeginChunk labels a chunk's transaction and takes its locks. From then on until
	// restore has run, any wait for a lock ends with a [LockTimeout] after locks.Wait.
	BeginChunk(tag Tag, locks ChunkLocks) (begin, restore string)
	// BeginManager labels a manager's transaction, and bounds each of its waits for a lock.
	BeginManager(tag Tag, lockWait time.Duration) string
	// LimitLockWait only bounds those waits.
	LimitLockWait(time.Duration) string
	// LimitIdle has the database end the transaction, and free its locks, if this
	// process freezes. AllowIdle lifts any such limit.
	LimitIdle() string
	AllowIdle() string
}

// LockMode says whether others may hold a lock at the same time.
type LockMode bool

// The lock modes.
const (
	Shared    LockMode = false
	Exclusive LockMode = true
)

// A Tag labels a transaction, so that other sessions can find it.
type Tag struct {
	// Step is 32 hex digits.
	Step  string
	Epoch int64
}

// ChunkLocks are what a chunk's transaction takes before it writes.
type ChunkLocks struct {
	// Deadline is published for [Sessions.EvictOverdue].
	Deadline time.Time
	// WriteKey is locked first, in WriteMode, however long that takes.
	WriteKey  int64
	WriteMode LockMode
	// FenceKey is then locked shared, within Wait.
	FenceKey int64
	Wait     time.Duration
}

// Sessions finds and ends other clients' labelled transactions, where there is a
// server to ask. A method that takes a DB runs in a transaction of its own.
type Sessions interface {
	// Evict ends the step's transactions, a manager's too, of the tag's epoch or an
	// earlier one, that are older than age.
	Evict(ctx context.Context, db *DB, tag Tag, age time.Duration) (ended int, err error)
	// EvictOverdue ends those that share fenceKey and are past their deadline, or if
	// they have published none, older than timeout.
	EvictOverdue(ctx context.Context, db *DB, tag Tag, fenceKey int64, timeout time.Duration) (ended int, err error)
	// Blocker describes a session without the tag whose lock one with it is waiting
	// for. It returns "" if there is none.
	Blocker(ctx context.Context, db *DB, tag Tag) (string, error)
	// BlockingManagers returns the tags of the managers' transactions that any session
	// of this role is waiting for.
	BlockingManagers(ctx context.Context, db *DB) ([]Tag, error)
	// BlockerOf is Blocker for the one session that holds the lock of this key.
	BlockerOf(ctx context.Context, db *DB, key int64) (string, error)
}
