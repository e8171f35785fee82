package table_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

type withLimiter struct {
	table.Writer
	limiter sqldb.BulkLimiter
}

func (w withLimiter) Write(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	tx, err := sqldb.TxOf(batch.Tx)
	if err != nil {
		return err
	}
	tx.Hints.BulkLimiter = w.limiter
	return w.Writer.Write(ctx, batch)
}

func TestOnlyALargeCopyAcquiresTheLimiter(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), `CREATE TABLE t (id integer PRIMARY KEY, v text)`)
	limiter := make(sqldb.BulkLimiter, 1)
	step := writertest.Start[row.Line](t, db, withLimiter{writer(table.Append, false, "id", "v"), limiter})
	for want, line := range []string{"0|small", "1|" + strings.Repeat("large", 100_000)} {
		written := make(chan error, 1)
		require.NoError(t, db.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			require.NoError(t, tx.Run(ctx, `LOCK TABLE t`))
			go func() { written <- step.Write(int64(want), lines(line)...) }()
			for waiting := false; !waiting && ctx.Err() == nil; {
				waiting = testbed.Get[bool](t, db, `SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 't'::regclass AND NOT granted
					AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`)
			}
			assert.Len(t, limiter, want)
			return nil
		}))
		require.NoError(t, <-written)
		assert.Empty(t, limiter)
	}
}
