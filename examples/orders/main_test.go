package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/tranchetest"
)

const sampleReport = `ORDERS: 4

1001  2026-01-26  Café Lindqvist
  Espresso cups           24 x      3.50        84.00
  Saucers                 24 x      1.25        30.00
  Order total                                  114.00

1002  2026-01-27  Harbour Hotel
  Tablecloths             12 x     18.99       227.88
  Order total                                  227.88

1003  2026-01-29  Okafor & Daughters
  Teapots                  3 x     24.50        73.50
  Strainers                3 x      3.99        11.97
  Trays                    1 x     15.00        15.00
  Order total                                  100.47

1004  2026-01-30  Müller Catering
  Napkins                500 x      0.12        60.00
  Order total                                   60.00

TOTAL                                          502.35
`

func read(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// writeEdited writes the file at from to another path, with each old text replaced by a new one.
func writeEdited(t *testing.T, from, to string, oldNew ...string) {
	require.NoError(t, os.WriteFile(to, []byte(strings.NewReplacer(oldNew...).Replace(read(t, from))), 0o600))
}

func TestAFixedFileResumes(t *testing.T) {
	t.Parallel()
	file, report := filepath.Join(t.TempDir(), "orders.txt"), filepath.Join(t.TempDir(), "report.txt")
	rig := tranchetest.New(t, tranchetest.Config{Job: job, Params: map[string]string{"file": file, "report": report}, Tuning: manager.Tuning{ChunkSize: 1}})

	writeEdited(t, "orders.txt", file, "Strainers;3;", "Strainers;three;")
	_, err := rig.Run(t.Context())
	require.ErrorContains(t, err, `orders.txt line 11: line 4 of the record: the quantity "three"`)
	assert.NoFileExists(t, report)

	writeEdited(t, "orders.txt", file)
	_, err = rig.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, sampleReport, read(t, report))
}

func TestRejectsAreNotInTheTotalsAndCanBeLoadedLater(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	file, bad, report := filepath.Join(folder, "orders.txt"), filepath.Join(folder, "bad.txt"), filepath.Join(folder, "report.txt")
	command := func(args ...string) {
		var out strings.Builder
		app := cli.App{Jobs: []tranche.Job{job}, Stdout: &out, Stderr: &out}
		require.Zero(t, app.Run(t.Context(), append(args, "--db", filepath.Join(folder, "orders.db"))), &out)
	}

	writeEdited(t, "orders.txt", file, "END;2\n", "", "Strainers;3;", "Strainers;three;")
	command("run", "orders", "file="+file, "report="+report, "--skip-limit", "2")
	assert.Regexp(t, `(?s)^ORDERS: 2\n\n1002 .*\n1004 .*\nTOTAL +287.88\n$`, read(t, report))

	command("rejects", "--out", bad)
	writeEdited(t, bad, bad, "125\n", "125\nEND;2\n", "three", "3")
	command("run", "orders", "file="+bad, "report="+report)
	assert.Regexp(t, `(?s)^ORDERS: 2\n\n1001 .*\n1003 .*\nTOTAL +214.47\n$`, read(t, report))
}

func TestSurvivesCrashes(t *testing.T) {
	t.Parallel()
	report := filepath.Join(t.TempDir(), "report.txt")
	tranchetest.Crash(t, tranchetest.Config{
		Job:      job,
		Params:   map[string]string{"file": "orders.txt", "report": report},
		Tuning:   manager.Tuning{ChunkSize: 1},
		Database: tranchetest.Postgres(os.Getenv("TRANCHE_TEST_POSTGRES")),
		Setup:    func(t testing.TB, _ *sqlx.DB) { require.NoError(t, os.RemoveAll(report)) },
		Snapshot: func(t testing.TB, _ *sqlx.DB) []string { return []string{read(t, report)} },
	})
	assert.Equal(t, sampleReport, read(t, report))
}
