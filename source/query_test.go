package source_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"modernc.org/sqlite"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

func readKeys[T any](ctx context.Context, q source.Query[T], between chunk.Range) (keys [][]byte, items []T, err error) {
	err = q.ReadRange(ctx, between, &chunk.Feed[T]{Keyed: func(key []byte, item T) error {
		keys, items = append(keys, key), append(items, item)
		return nil
	}})
	return keys, items, err
}

// Every gap between two keys must hold exactly the rows between them.
func assertPagesByKey(t *testing.T, q source.Query[int], want []int) {
	t.Helper()
	q.PageSize = 1
	keys, items, err := readKeys(t.Context(), q, chunk.Range{})
	require.NoError(t, err)
	require.Equal(t, want, items)
	ends := slices.Concat([][]byte{nil}, keys, [][]byte{nil})
	for after := range ends {
		for before := after + 1; before < len(ends); before++ {
			_, items, err := readKeys(t.Context(), q, chunk.Range{After: ends[after], Before: ends[before]})
			require.NoError(t, err)
			assert.Equal(t, fmt.Sprint(want[after:before-1]), fmt.Sprint(items))
		}
	}
}

func TestQueryKeysOfEveryType(t *testing.T) {
	// Each type has three values in ascending order.
	onPostgres := map[string]string{
		"bigint":      `-9223372036854775807; 9007199254740992; 9007199254740993`,
		"text":        `''; 'a'; 'a''b'`,
		"char(3)":     `'a'; 'ab'; 'b'`,
		"numeric":     `0.10000000000000000001; 0.10000000000000000002; 10`,
		"real":        `0.1; 0.2; 0.3`,
		"timestamptz": `'-infinity'; '2026-01-31 00:00:00.000001+05'; '2026-01-31 00:00:00.000002+05'`,
		"uuid":        `'00000000-0000-0000-0000-000000000000'; '00000000-0000-0000-0000-00000000000a'; 'f0000000-0000-0000-0000-000000000000'`,
		"bytea":       `''; '\x00'; '\xff5c'`,
	}
	onSQLite := map[string]string{
		"INTEGER":  `-9223372036854775807; 9007199254740992; 9007199254740993`,
		"TEXT":     `''; '007'; '7'`,
		"REAL":     `0.1; 0.2; 0.30000000000000004`,
		"DATETIME": `'2026-01-31 00:00'; '2026-01-31T00:00:00.10Z'; '2026-02-01'`,
		"BLOB":     `x''; x'00'; x'ff'`,
		"":         `10; '1'; x'00'`,
	}
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		for typ, values := range testbed.Pick(db, onPostgres, onSQLite) {
			t.Run(typ, func(t *testing.T) {
				v := strings.Split(values, "; ")
				testbed.Exec(t, db, fmt.Sprintf(`DROP TABLE IF EXISTS t; CREATE TABLE t (n int, g int, k %s, PRIMARY KEY (g, k));
					INSERT INTO t VALUES (3, 1, %[4]s), (4, 2, %[2]s), (1, 1, %[2]s), (2, 1, %[3]s)`, typ, v[0], v[1], v[2]))
				assertPagesByKey(t, source.Query[int]{URL: url, Table: "T"}, []int{1, 2, 3, 4})
			})
		}
	})
}

// otherDriver is SQLite under a name that Tranche does not know.
type otherDriver struct{ path string }

func (d otherDriver) Open(name string) (driver.Conn, error)        { return new(sqlite.Driver).Open(name) }
func (d otherDriver) Connect(context.Context) (driver.Conn, error) { return d.Open(d.path) }
func (d otherDriver) Driver() driver.Driver                        { return d }

const numbers = `CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3), (4), (5)`

func TestQueryOnAnyHandle(t *testing.T) {
	path, url := testbed.SQLite(t), testbed.Postgres(t)
	testbed.Exec(t, testbed.Open(t, path), numbers)
	testbed.Exec(t, testbed.Open(t, url), numbers)
	open := func(driver, source string) *sql.DB {
		db, err := sql.Open(driver, source)
		require.NoError(t, err)
		return db
	}
	for db, placeholder := range map[*sql.DB]string{
		open("postgres", url+"?sslmode=disable"): "$1", open("sqlite", path): "?", sql.OpenDB(otherDriver{path}): "?",
	} {
		query := "SELECT n FROM t WHERE n <> " + placeholder + " -- not two"
		assertPagesByKey(t, source.Query[int]{DB: db, SQL: query, Args: []any{2}, Key: []string{"N"}}, []int{1, 3, 4, 5})
		assertPagesByKey(t, source.Query[int]{DB: db, Table: "t", Key: []string{"n"}}, []int{1, 2, 3, 4, 5})
		require.NoError(t, db.Close())
	}
}

func TestQueryNoticesAFaultyKey(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		for value, want := range map[string]string{"NULL": "is NULL in some rows", "1": "more than one row", "4": "more than one row", "5": "more than one row"} {
			testbed.Exec(t, db, `DROP TABLE IF EXISTS t; CREATE TABLE t (n numeric); INSERT INTO t VALUES (1), (2), (3), (4), (5), (`+value+`)`)
			for size := range 6 {
				_, _, err := readKeys(t.Context(), source.Query[string]{URL: url, Table: "t", Key: []string{"n"}, PageSize: size}, chunk.Range{})
				assert.ErrorContains(t, err, want, "%s in pages of %d", value, size)
			}
		}
	})
}

func TestQueryNoticesKeysThatOnlyTheDatabaseFindsEqual(t *testing.T) {
	url := testbed.Postgres(t)
	testbed.Exec(t, testbed.Open(t, url), `CREATE TABLE t (n numeric); INSERT INTO t VALUES (1), (2), (3.0), (3.00), (4)`)
	_, _, err := readKeys(t.Context(), source.Query[string]{URL: url, Table: "t", Key: []string{"n"}, PageSize: 1}, chunk.Range{})
	assert.ErrorContains(t, err, "more than one row")
}

func TestQueryRefusesMistakes(t *testing.T) {
	type item struct{ N, Missing int }
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		testbed.Exec(t, testbed.Open(t, url), numbers)
		for want, q := range map[string]source.Query[item]{
			"either a table or a query": {},
			"no such table":             {Table: "nope"},
			"needs a key":               {SQL: "SELECT n FROM t;"},
			`key column "x"`:            {Table: "t", Key: []string{"x"}},
			"for field Missing":         {Table: "t"},
			`two columns called "n"`:    {SQL: "SELECT n, n FROM t", Key: []string{"n"}},
			"NULL to int":               {SQL: "SELECT n, NULL AS missing FROM t", Key: []string{"n"}},
			"cannot read the query":     {SQL: "DELETE FROM t RETURNING n", Key: []string{"n"}},
		} {
			q.URL = url
			_, _, err := readKeys(t.Context(), q, chunk.Range{})
			assert.ErrorContains(t, err, want)
		}
	})
}

func TestQueryOutlivesItsConnectionAndHoldsNoTransaction(t *testing.T) {
	url := testbed.Postgres(t)
	db, proxy := testbed.Open(t, url), testbed.NewProxy(t, url)
	testbed.Exec(t, db, numbers)
	var items []int
	require.NoError(t, source.Query[int]{URL: proxy.URL(), Table: "t", PageSize: 1}.Read(t.Context(), &chunk.Feed[int]{Item: func(n int) error {
		assert.Zero(t, testbed.Get[int](t, db, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'`))
		items = append(items, n)
		proxy.Break(testbed.Cut)
		proxy.Restore()
		return nil
	}}))
	assert.Equal(t, []int{1, 2, 3, 4, 5}, items)

	err := source.Query[int]{URL: proxy.URL(), Table: "t", PageSize: 1, Timeout: 2 * time.Second}.Read(t.Context(), &chunk.Feed[int]{Item: func(int) error {
		proxy.Break(testbed.Silence)
		return nil
	}})
	assert.ErrorContains(t, err, "gave no page within 2s")
}

type storedRecord struct {
	ID    int64
	Text  string
	Maybe *string
	Big   int64
	Float float64
	Flag  sql.NullBool
	At    time.Time
	Later sql.NullTime
	Blob  []byte
	Doc   map[string]int32
	Raw   json.RawMessage
}

func drawStoredRecord(t *rapid.T) storedRecord {
	text := rapid.OneOf(rapid.SampledFrom([]string{"", `\N`, `\.`, "007", " \t\r\n\\"}), rapid.StringMatching(`[^\x00]*`))
	at := time.UnixMicro(rapid.Int64Range(-6e16, 25e16).Draw(t, "at")).UTC()
	r := storedRecord{
		Text: text.Draw(t, "text"), Maybe: rapid.Ptr(text, true).Draw(t, "maybe"),
		Big: rapid.Int64().Draw(t, "big"), Float: rapid.Float64().Draw(t, "float"), At: at,
	}
	if rapid.Bool().Draw(t, "filled") {
		r.Flag, r.Later = sql.NullBool{Bool: r.Big%2 == 0, Valid: true}, sql.NullTime{Time: at, Valid: true}
		r.Blob, r.Raw = append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "blob")...), json.RawMessage("1.50")
		r.Doc = rapid.MapOf(text, rapid.Int32()).Draw(t, "doc")
	}
	return r
}

func TestQueryReadsWhatTableWrote(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url)
		ctx := jobctx.With(t.Context(), jobctx.Scope{DefaultDB: db})
		rapid.Check(t, func(r *rapid.T) {
			records := rapid.SliceOfN(rapid.Custom(drawStoredRecord), 1, 40).Draw(r, "records")
			for i := range records {
				records[i].ID = int64(i)
			}
			step := writertest.Start[storedRecord](t, db, sink.Table[storedRecord]{Name: "t", Mode: sink.Truncate, Key: []string{"id"}})
			require.NoError(r, step.Write(0, records...))
			require.NoError(r, step.Finish())

			_, read, err := readKeys(ctx, source.Query[storedRecord]{Table: "t"}, chunk.Range{})
			require.NoError(r, err)
			for i := range read {
				read[i].At, read[i].Later.Time = read[i].At.UTC(), read[i].Later.Time.UTC()
			}
			require.Equal(r, records, read)
		})
	})
}
