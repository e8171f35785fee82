package conformance_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/conformance"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

type item = conformance.Item

func insertEach(ctx context.Context, batch *chunk.Batch[item]) error {
	_, err := batch.Tx.NamedExecContext(ctx, "INSERT INTO items (id, value) VALUES (:id, :value)", batch.Items)
	return err
}

type csvFile string

func (f csvFile) Reset(t *testing.T, only item) {
	require.NoError(t, os.WriteFile(string(f), fmt.Appendf(nil, "%d,%s\n", only.ID, only.Value), 0o600))
}

func (f csvFile) Items(t *testing.T) (items []item) {
	content, err := os.ReadFile(string(f))
	require.NoError(t, err)
	for line := range strings.Lines(string(content)) {
		id, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ",")
		number, err := strconv.Atoi(id)
		require.NoError(t, err)
		items = append(items, item{ID: number, Value: value})
	}
	return items
}

func (csvFile) BadValue() string { return "not UTF-8: \xff" }

// report is a csvFile whose footer has its totals.
type report struct{ csvFile }

func (r report) writer() sink.Text[item] {
	return sink.Text[item]{
		Path: string(r.csvFile),
		Render: func(i item) (string, error) {
			return fmt.Sprintf("%d,%s\n", i.ID, i.Value), format.CheckText([]byte(i.Value))
		},
		Sums: func(i item) map[string]int64 { return map[string]int64{"id": int64(i.ID)} },
		Footer: func(_ context.Context, count int64, sums map[string]int64) (string, error) {
			return fmt.Sprintf("%d,total of %d\n", sums["id"], count), nil
		},
	}
}

func (r report) Items(t *testing.T) []item {
	items := r.csvFile.Items(t)
	if len(items) == 1 { // as Reset has left it
		return items
	}
	items, footer, sum := items[:len(items)-1], items[len(items)-1], 0
	for _, i := range items {
		sum += i.ID
	}
	require.Equal(t, item{ID: sum, Value: fmt.Sprint("total of ", len(items))}, footer)
	return items
}

// routed is a file of the items with odd ids, and a table of the others.
type routed struct {
	odd report
	db  *sqldb.DB
}

func (r routed) Reset(t *testing.T, only item) {
	r.odd.Reset(t, only)
	testbed.Exec(t, r.db, "DROP TABLE IF EXISTS even; DROP TABLE IF EXISTS idle")
}

func (r routed) Items(t *testing.T) []item {
	return append(r.odd.Items(t), testbed.Query[item](t, r.db, "SELECT id, value FROM even")...)
}

func (r routed) BadValue() string { return r.odd.BadValue() }

type itemRow struct {
	Number int    `db:"id"`
	Text   string `db:"value"`
}

func rowOf(i item) (itemRow, error) { return itemRow{i.ID, i.Value}, nil }

func TestRoute(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		odd := report{csvFile(filepath.Join(t.TempDir(), "odd.txt"))}
		conformance.Writer{Destination: routed{odd, testbed.Open(t, url)}, Replaces: true, Writer: sink.Route(
			func(i item) int { return i.ID % 2 },
			map[int]chunk.Writer[item]{0: sink.Map(rowOf, sink.Table[itemRow]{Name: "even"}), 1: sink.All[item]{odd.writer()}, 2: sink.Table[item]{Name: "idle"}},
		)}.Test(t, url)
	})
}

func TestWriters(t *testing.T) {
	writers := map[string]func(*testing.T) conformance.Writer{
		"SQL": func(*testing.T) conformance.Writer {
			return conformance.Writer{Writer: sink.SQL[item]{Statement: "INSERT INTO items VALUES (:id, :value)"}}
		},
		"Func": func(*testing.T) conformance.Writer { return conformance.Writer{Writer: sink.Func[item](insertEach)} },
		"File": func(t *testing.T) conformance.Writer {
			path := filepath.Join(t.TempDir(), "items.csv")
			return conformance.Writer{Writer: sink.File[item]{Path: path, NoHeader: true}, Destination: csvFile(path), Replaces: true, Atomic: true, Ordered: true}
		},
		"Text": func(t *testing.T) conformance.Writer {
			file := report{csvFile(filepath.Join(t.TempDir(), "items.txt"))}
			return conformance.Writer{Writer: file.writer(), Destination: file, Replaces: true, Atomic: true, Ordered: true}
		},
		"Map": func(*testing.T) conformance.Writer {
			return conformance.Writer{Upserts: true, Writer: sink.Map(rowOf, sink.Table[itemRow]{Name: "items", Mode: sink.Upsert})}
		},
		"All": func(t *testing.T) conformance.Writer {
			return conformance.Writer{Upserts: true, Writer: sink.All[item]{
				sink.Table[item]{Name: "twin", Mode: sink.Upsert, Key: []string{"id"}},
				sink.File[item]{Path: filepath.Join(t.TempDir(), "items.csv")},
				sink.Table[item]{Name: "items", Mode: sink.Upsert},
			}}
		},
	}
	for name, mode := range map[string]sink.Mode{"append": sink.Append, "truncate": sink.Truncate, "upsert": sink.Upsert} {
		for _, atomic := range []bool{false, true} {
			writers[fmt.Sprintf("%s,atomic=%t", name, atomic)] = func(*testing.T) conformance.Writer {
				return conformance.Writer{
					Writer:   sink.Table[item]{Name: "items", Mode: mode, Atomic: atomic},
					Replaces: mode == sink.Truncate, Upserts: mode == sink.Upsert, Atomic: atomic,
				}
			}
		}
	}
	for name, writer := range writers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testbed.EachDatabase(t, func(t *testing.T, url string) { writer(t).Test(t, url) })
		})
	}
}

func TestQueryReader(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		testbed.Exec(t, testbed.Open(t, url), `CREATE TABLE t (a text, b int, n int, PRIMARY KEY (a, b));
			INSERT INTO t VALUES ('y', 1, 4), ('x', 2, 2), ('x', 10, 3), ('x', 1, 1), ('y', 2, 5)`)
		conformance.Reader[int]{
			New:  func() chunk.Reader[int] { return source.Query[int]{Table: "t", PageSize: 1} },
			Show: strconv.Itoa, Want: []string{"1", "2", "3", "4", "5"},
		}.Test(t, url)
	})
}
