package ledger_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/postgres"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

func TestARefusedCopyIsNoOutage(t *testing.T) {
	l := ledger.Ledger{DB: writertest.Open(t, testbed.Postgres(t), `CREATE TABLE t (n int)`)}
	steps, err := l.Register(t.Context(), ledger.Launch{Instance: "instance"}, []ledger.Registration{{Name: "step"}})
	require.NoError(t, err)
	owner := ledger.Owner{StepRef: ledger.StepRef{Ledger: l, Step: steps[0].ID, Epoch: 1}, LockWait: time.Minute}
	_, err = owner.Fence(t.Context())
	require.NoError(t, err)

	_, err = owner.Update(t.Context(), func(ctx context.Context, tx sqldb.Tx, _ *ledger.Step) error {
		_, err := postgres.Copy(ctx, tx, "COPY t FROM STDIN", slices.Values([][]byte{[]byte("not a number")}))
		return err
	})
	assert.Equal(t, sqldb.BadData, sqldb.Classify(err), err)
}
