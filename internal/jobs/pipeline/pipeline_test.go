package pipeline_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/tranchetest"
)

// A rig has the same three rows in a file and in a table.
type rig struct {
	db      *sqldb.DB
	in, out string
}

var sources = map[string]func(rig) connector.Source{
	"file": func(r rig) connector.Source {
		return &file.Source{List: func(ctx context.Context) ([]location.Object, error) { return location.List(ctx, r.in) }}
	},
	"table": func(rig) connector.Source { return query.Rows{Source: query.Source{Table: "people"}} },
}

var sinks = map[string]struct {
	table string
	open  func(rig, connector.ColumnsFunc) connector.Sink
	rows  func(*testing.T, rig) []string
}{
	"file": {
		open: func(r rig, columns connector.ColumnsFunc) connector.Sink {
			return file.Writer{Path: r.out, Style: format.OutputStyle{NoHeader: true}, Columns: columns}
		},
		rows: func(t *testing.T, r rig) []string {
			content, err := os.ReadFile(r.out)
			require.NoError(t, err)
			return strings.Fields(string(content))
		},
	},
	"table": {
		table: "t",
		open: func(_ rig, columns connector.ColumnsFunc) connector.Sink {
			return table.Writer{Name: "t", Columns: columns}
		},
		rows: func(t *testing.T, r rig) []string {
			return testbed.Query[string](t, r.db, `SELECT id || ',' || coalesce(name, '') || ',' || price FROM t ORDER BY id`)
		},
	},
}

func TestAnySourceFeedsAnySinkThroughAnyTransform(t *testing.T) {
	expressions, err := pipeline.ParseExpressions("price > 1.5", []string{"id=id*10"})
	require.NoError(t, err)
	transforms := map[string]struct {
		expressions pipeline.Expressions
		want        []string
	}{
		"plain":       {want: []string{"1,Zoë,1.25", "2,,2.125", "3,Al,1234.5"}},
		"expressions": {expressions, []string{"20,,2.125", "30,Al,1234.5"}},
	}
	for from, source := range sources {
		for through, transform := range transforms {
			for to, sink := range sinks {
				t.Run(from+" "+through+" "+to, func(t *testing.T) {
					t.Parallel()
					url := testbed.Postgres(t)
					r := rig{testbed.Open(t, url), filepath.Join(t.TempDir(), "in.csv"), filepath.Join(t.TempDir(), "out.csv")}
					require.NoError(t, os.WriteFile(r.in, []byte("id,name,price\n1,Zoë,1.25\n2,,2.125\n3,Al,1234.5\n"), 0o600))
					testbed.Exec(t, r.db, `CREATE TABLE people (id int PRIMARY KEY, name text, price numeric);
						INSERT INTO people VALUES (1, 'Zoë', 1.25), (2, NULL, 2.125), (3, 'Al', 1234.5)`)

					job := tranche.Job{Name: "pipeline", Steps: func(tranche.Params) ([]tranche.Step, error) {
						p := pipeline.Pipeline{Source: source(r), Options: pipeline.Options{Table: sink.table, Expressions: transform.expressions}}
						return []tranche.Step{p.Step("rows", sink.open(r, p.Columns))}, nil
					}}
					result := tranchetest.Run(t, tranchetest.Config{Job: job, Database: func(testing.TB) string { return url }})
					assert.EqualValues(t, 3-len(transform.want), result.Filtered)
					assert.Equal(t, transform.want, sink.rows(t, r))
				})
			}
		}
	}
}

func TestACopyThatTheFirstReleaseBeganGoesOnUnchecked(t *testing.T) {
	var log strings.Builder
	values := jobctx.NewValues(jobctx.Stored{Own: jobctx.Entries{".omitted": []byte("null")}})
	ctx := jobctx.With(t.Context(), jobctx.Scope{Values: values, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	step := &chunk.Control{Committed: 1, Header: chunk.Header{Format: []byte(`[{"name":"d","kind":"date","unchecked":true}]`)}}
	existing := &sqldb.Table{Columns: []sqldb.Column{{Name: "d", Kind: row.Date}}}
	p := pipeline.Pipeline{Source: query.Rows{}, Options: pipeline.Options{Table: "t"}}
	for range 2 {
		_, err := p.Columns(ctx, step, existing)
		require.NoError(t, err)
		assert.NotContains(t, values.Stored().Own, ".load")
	}
	assert.Contains(t, log.String(), "goes on unchecked")

	p.Style.Order = parse.DayFirst
	_, err := p.Columns(ctx, step, existing)
	assert.ErrorContains(t, err, "an earlier release began this copy")
}
