package main

import (
	"bytes"
	"encoding/csv"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestGeneratedCustomers(t *testing.T) {
	var file bytes.Buffer
	sum, err := writeCustomers(&file, shape{after: 500_000, rows: 2000, badEvery: 1000, badDate: "2021-02-31"})
	require.NoError(t, err)
	assert.Equal(t, 1998, sum.rows)
	assert.Equal(t, 2, strings.Count(file.String(), "2021-02-31"))
	assert.InDelta(t, 170, file.Len()/2000, 5, "bytes a row")
	assert.Contains(t, file.String(), `,"`)

	records, err := csv.NewReader(&file).ReadAll()
	require.NoError(t, err)
	assert.Len(t, records, 2001)
	assert.Len(t, records[0], 12)
	assert.Equal(t, customer(500_001, 0), records[1])
	assert.NotEqual(t, customer(500_001, 1), records[1])
}

func TestWrongRowsFailATrial(t *testing.T) {
	noOp, err := exec.LookPath("true") // psql alone is measured here
	require.NoError(t, err)
	r, err := newRig(t.Context(), options{rows: 1000, tranche: noOp})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.close()) })

	figures, err := fourCopies(r)
	require.NoError(t, err)
	require.Positive(t, figures[0].result())

	in, err := r.input(shape{rows: r.rows})
	require.NoError(t, err)
	require.NoError(t, r.exec(`UPDATE customers SET city = city || ' ' WHERE "index" = 7`))
	require.ErrorContains(t, r.checkCustomers(in.sum), "1000 rows with checksum")

	require.NoError(t, r.exec("CREATE TABLE people AS SELECT generate_series(1, 10) AS id"))
	require.NoError(t, r.checkPeople(10))
	require.NoError(t, r.exec("UPDATE people SET id = 4 WHERE id = 5"))
	require.ErrorContains(t, r.checkPeople(10), "each once")
}

func TestReportTakesTheMedianOfRatios(t *testing.T) {
	round := func(value, baseline float64) []figure {
		return []figure{{label: "a", unit: "s", value: value, baseline: baseline, atMost: 0.7}, {label: "b", unit: "MiB", value: value, atLeast: 2}}
	}
	var out strings.Builder
	require.NoError(t, report(&out, []scenario{{name: "x"}, {name: "y"}}, [][][]figure{{round(1, 10), round(3, 4), round(8, 10)}, nil}))
	assert.Contains(t, strings.Join(strings.Fields(out.String()), " "),
		"x a 3.00 s 10.00 s 0.750 0.10-0.80 <= 0.7 MISSED x b 3.00 MiB 3.000 1.00-8.00 >= 2 met y no result")
}

func TestWrongUsage(t *testing.T) {
	for args, want := range map[string]string{
		"-cases load,lode":                 `no case "lode"`,
		"load":                             "-cases",
		"-rounds 0":                        "at least 1",
		"-cases fake -rows 10000000000000": "GB free",
	} {
		assert.ErrorContains(t, run(t.Context(), strings.Fields(args), io.Discard, io.Discard), want)
	}
}

func TestPastLoadsFitTheSchema(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	require.NoError(t, migrate.Up(t.Context(), db, false, migrate.Spring, migrate.Repository, migrate.Ledger))
	testbed.Exec(t, db, strings.ReplaceAll(pastLoads, "{N}", "50"))
	assert.Equal(t, 50, testbed.Get[int](t, db, "SELECT count(*) FROM tranche_execution JOIN batch_step_execution USING (job_execution_id)"))
	assert.Equal(t, 50, testbed.Get[int](t, db, "SELECT last_value FROM batch_job_execution_seq"))
}
