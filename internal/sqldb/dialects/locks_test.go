package dialects_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

const fenceKey, writeKey = 1, 2

var tag = sqldb.Tag{Step: "0123456789abcdef0123456789abcdef", Epoch: 3}

func beginChunk(d sqldb.Locking, mode sqldb.LockMode) string {
	begin, restore := d.BeginChunk(tag, sqldb.ChunkLocks{
		Deadline: time.Now().Add(time.Hour), WriteKey: writeKey, WriteMode: mode, FenceKey: fenceKey, Wait: time.Minute,
	})
	return begin + restore
}

// The fence is sound only if each pair that conflicts does so between two processes.
func TestLocksKeepOtherProcessesOut(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db, other := dbtest.OpenWithTable(t, url), testbed.Open(t, url)
		testbed.Exec(t, db, "INSERT INTO t (n) VALUES (1)")
		d := db.Dialect
		fence, lockRow := d.Lock(strconv.Itoa(fenceKey), sqldb.Exclusive), "SELECT n FROM t"+d.LockRow()
		chunk, exclusiveChunk := beginChunk(d, sqldb.Shared), beginChunk(d, sqldb.Exclusive)
		for name, pair := range map[string]struct {
			first, second string
			conflict      bool
		}{
			"the fence waits for a chunk":          {chunk, fence, true},
			"a chunk waits for the fence":          {fence, chunk, true},
			"a chunk waits for an exclusive one":   {exclusiveChunk, chunk, true},
			"an exclusive chunk waits for another": {chunk, exclusiveChunk, true},
			"a manager waits for the step row":     {lockRow, d.BeginManager(tag, time.Minute) + lockRow, true},
			"chunks run side by side":              {chunk, chunk, d.SingleWriter()},
			"shared locks are shared":              {chunk, d.Lock(strconv.Itoa(fenceKey), sqldb.Shared), d.SingleWriter()},
			"a locked row is skipped":              {lockRow, "SELECT n FROM t" + d.SkipLocked(), d.SingleWriter()},
		} {
			second := dbtest.Statement(pair.second)
			require.NoError(t, db.Write(dbtest.LongContext(t), func(ctx context.Context, tx sqldb.Tx) error {
				require.NoError(t, tx.Run(ctx, pair.first), name)
				if !pair.conflict {
					return dbtest.Finish(t, func() error { return other.Write(ctx, second) })
				}
				short, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
				defer cancel()
				err := other.Write(short, second)
				assert.True(t, sqldb.Classify(err).Transient(), "%s: %v", name, err)
				return nil
			}), name)
			require.NoError(t, dbtest.Finish(t, func() error { return other.Write(dbtest.LongContext(t), second) }), "%s, until it commits", name)
		}
	})
}

func TestAServerEndsTheTransactionsOfATag(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		err := db.Write(dbtest.LongContext(t), func(ctx context.Context, tx sqldb.Tx) error {
			require.NoError(t, tx.Run(ctx, beginChunk(db.Dialect, sqldb.Shared)))
			ended, err := db.Dialect.EvictOverdue(ctx, db, tag, fenceKey, 0)
			require.NoError(t, err)
			assert.Zero(t, ended, "it is within its deadline")

			ended, err = db.Dialect.Evict(ctx, db, tag, 0)
			require.NoError(t, err)
			assert.Equal(t, db.IsFile, ended == 0)
			if !db.IsFile { // its lock is free once it has ended
				testbed.Exec(t, db, db.Dialect.Lock(strconv.Itoa(fenceKey), sqldb.Exclusive))
			}
			return nil
		})
		assert.Equal(t, db.IsFile, err == nil, "%v", err)
	})
}
