package increment_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobs/load/increment"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAnIncrementIsOutdatedByAFileThatStartsAlike(t *testing.T) {
	db := testbed.Open(t, testbed.SQLite(t))
	require.NoError(t, migrate.Up(t.Context(), db, false, migrate.Ledger))
	testbed.Exec(t, db, `CREATE TABLE t (id integer, name text)`)
	find := func(content string) *increment.Increment {
		path := filepath.Join(t.TempDir(), "a.csv")
		require.NoError(t, os.WriteFile(path, []byte("id,name\n"+content), 0o600))
		objects, err := location.List(t.Context(), path)
		require.NoError(t, err)
		_, err = location.Fingerprint(t.Context(), objects)
		require.NoError(t, err)
		inc, err := increment.Find(t.Context(), db, increment.Question{Object: objects[0], Table: "t"})
		require.NoError(t, err)
		return inc
	}
	load := func(content string) {
		file := find(content).File
		require.NoError(t, db.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			table, err := increment.FindTable(ctx, tx, "t")
			require.NoError(t, err)
			return ledger.AdoptFiles(ctx, tx, table.Table, []ledger.File{file}, "", false)
		}))
	}
	planned := find("1,a\n2,b\n")
	load("3,c\n")
	require.NoError(t, db.Read(t.Context(), planned.Verify))
	load("1,a\n")
	require.ErrorIs(t, db.Read(t.Context(), planned.Verify), increment.ErrOutdated)
	require.EqualValues(t, 1, find("1,a\n2,b\n").Missing())
}
