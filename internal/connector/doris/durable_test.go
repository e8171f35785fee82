package doris

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

func TestAnOutboxIsSavedDurablyWhateverTheServersSetting(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t))
	for given, want := range map[string]string{"off": "on", "remote_apply": "remote_apply"} {
		var got string
		require.NoError(t, db.ShortTx(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			return errors.Join(tx.Run(ctx, "SET LOCAL synchronous_commit = "+given), ledger.Outbox{}.Save(ctx, tx, "writer"),
				tx.GetContext(ctx, &got, "SELECT current_setting('synchronous_commit')"))
		}))
		require.Equal(t, want, got)
	}
}
