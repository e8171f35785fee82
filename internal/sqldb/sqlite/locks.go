package sqlite

import (
	"context"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// A write transaction begins with BEGIN IMMEDIATE and excludes all others, so there is
// nothing more to lock. With no server, there are no sessions to label or to end.

func (Dialect) Lock(string, sqldb.LockMode) string                      { return "" }
func (Dialect) LockRow() string                                         { return "" }
func (Dialect) SkipLocked() string                                      { return "" }
func (Dialect) BeginChunk(sqldb.Tag, sqldb.ChunkLocks) (string, string) { return "", "" }
func (Dialect) BeginManager(sqldb.Tag, time.Duration) string            { return "" }
func (Dialect) LimitLockWait(time.Duration) string                      { return "" }
func (Dialect) AllowIdle() string                                       { return "" }
func (Dialect) LimitIdle() string                                       { return "" }

func (Dialect) Evict(context.Context, *sqldb.DB, sqldb.Tag, time.Duration) (int, error) {
	return 0, nil
}

func (Dialect) EvictOverdue(context.Context, *sqldb.DB, sqldb.Tag, int64, time.Duration) (int, error) {
	return 0, nil
}

func (Dialect) Blocker(context.Context, *sqldb.DB, sqldb.Tag) (string, error) { return "", nil }
func (Dialect) BlockerOf(context.Context, *sqldb.DB, int64) (string, error)   { return "", nil }

func (Dialect) BlockingManagers(context.Context, *sqldb.DB) ([]sqldb.Tag, error) { return nil, nil }
