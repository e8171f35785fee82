package tranchetest_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/tranchetest"
)

const markup = chunk.Value[int64]("markup")

func fixMarkup(ctx context.Context, tx *sqlx.Tx) error {
	if _, err := tx.ExecContext(ctx, "UPDATE price SET cents = cents + 1"); err != nil {
		return err
	}
	return markup.Set(ctx, tranche.Current(ctx).Params.Int("markup"))
}

func priceOf(ctx context.Context, product string) (cents int64, err error) {
	err = tranche.Lookup(ctx, func(tx *sqlx.Tx) error { return tx.Get(&cents, "SELECT cents FROM price WHERE product = $1", product) })
	extra, _ := markup.Get(ctx)
	return cents + extra, err
}

func TestContext(t *testing.T) {
	ctx, db := tranchetest.Context(t, tranchetest.Config{
		Job:    tranche.Job{Name: "prices", Params: []tranche.Param{{Name: "markup", Type: tranche.Int}, {Name: "file", Required: true}}},
		Params: map[string]string{"markup": "20"},
	})
	db.MustExec("CREATE TABLE price AS SELECT 'tea' AS product, 300 AS cents")
	tx := db.MustBegin()
	require.NoError(t, fixMarkup(ctx, tx))
	require.NoError(t, tx.Commit())

	cents, err := priceOf(ctx, "tea")
	require.NoError(t, err)
	assert.EqualValues(t, 321, cents)
	assert.Equal(t, "prices", tranche.Current(ctx).Job)
	assert.True(t, tranche.Logger(ctx).Enabled(ctx, slog.LevelDebug))

	other, _ := tranchetest.Context(t, tranchetest.Config{})
	_, shared := markup.Get(other)
	assert.False(t, shared)
}

// onThreeWorkers writes 1 to 60, one to a chunk.
func onThreeWorkers(open func(context.Context) (func(), error)) tranchetest.Config {
	type count struct{ N int }
	return tranchetest.Config{
		Workers: 3,
		Job: tranche.Job{Name: "count", Steps: func(tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{tranche.ChunkStep[count, count]{
				Name: "count", ChunkSize: 1, Open: open, Writer: sink.Table[count]{Name: "counted"},
				Reader: source.Query[count]{
					SQL: "SELECT n FROM (WITH RECURSIVE c(n) AS (SELECT 1 UNION SELECT n + 1 FROM c WHERE n < 60) SELECT n FROM c)", Key: []string{"n"},
				},
			}}, nil
		}},
		Setup: func(_ testing.TB, db *sqlx.DB) { db.MustExec("CREATE TABLE counted (n integer)") },
	}
}

func TestSeveralWorkersShareAStep(t *testing.T) {
	t.Parallel()
	var opened atomic.Int64
	second := make(chan struct{})
	result := tranchetest.Run(t, onThreeWorkers(func(ctx context.Context) (func(), error) {
		if opened.Add(1) == 2 {
			close(second)
		}
		select { // one worker cannot do the step alone
		case <-second:
		case <-ctx.Done():
		}
		return func() {}, ctx.Err()
	}))
	assert.EqualValues(t, 60, result.Written)
}

func TestCrashWithSeveralWorkers(t *testing.T) {
	t.Parallel()
	tranchetest.Crash(t, onThreeWorkers(nil))
}
