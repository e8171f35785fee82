package schema_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/sqldb"
)

// command returns a function that runs the command line on a database, checks
// its exit code, and returns all that it printed.
func command(t *testing.T, url string, declared ...tranche.Job) func(code int, args ...string) string {
	return func(code int, args ...string) string {
		t.Helper()
		out, err := os.CreateTemp(t.TempDir(), "out")
		require.NoError(t, err)
		defer out.Close()
		app := cli.App{Jobs: append(jobs.Jobs(), declared...), Stdout: out, Stderr: out}
		got := app.Run(t.Context(), append(args, "--db", url))
		printed, err := os.ReadFile(out.Name())
		require.NoError(t, err)
		require.Equal(t, code, got, "%v: %s", args, printed)
		return string(printed)
	}
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// table returns a query's rows, a line each, with "|" between the values.
func table(t *testing.T, db *sqldb.DB, query string) string {
	t.Helper()
	var lines []string
	require.NoError(t, db.Read(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
		rows, err := tx.QueryxContext(ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			values, err := rows.SliceScan()
			if err != nil {
				return err
			}
			cells := make([]string, len(values))
			for i, value := range values {
				text := sql.NullString{}
				if err := text.Scan(value); err != nil {
					return err
				}
				if cells[i] = text.String; !text.Valid {
					cells[i] = "NULL"
				}
			}
			lines = append(lines, strings.Join(cells, "|"))
		}
		return rows.Err()
	}), query)
	return strings.Join(lines, "\n")
}
