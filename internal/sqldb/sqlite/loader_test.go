package sqlite_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAnIndexOfChildrenIsPlannedOnlyIfThereIsNone(t *testing.T) {
	db := testbed.Open(t, testbed.SQLite(t))
	for index, needed := range map[string]bool{
		"(up)": false, "(up, n)": false, "(n, up)": true, "(up) WHERE up > 5": true, "(up COLLATE NOCASE)": true, "(up + 1)": true,
	} {
		testbed.Exec(t, db, `DROP TABLE IF EXISTS t; CREATE TABLE t (n integer PRIMARY KEY, up integer REFERENCES t); CREATE INDEX i ON t `+index)
		plan := &sqldb.Plan{Columns: []row.Column{{Name: "n"}, {Name: "up"}}}
		require.NoError(t, db.Read(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			table, err := tx.Describe(ctx, "t")
			require.NoError(t, err)
			_, err = db.Dialect.Loader(sqldb.Load{Plan: plan, Tx: tx}).PlanOrder(ctx, table)
			return err
		}))
		require.Len(t, plan.SelfKeys, 1)
		require.Equal(t, needed, plan.SelfKeys[0].Index != "", index)
	}
}
