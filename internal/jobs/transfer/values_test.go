package transfer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestCopyChecksValuesAsLoadDoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// from and to are the types of the column v. Without to, the table is new.
		from, values, to string
		onPostgres       bool
		// advice is what the first copy must fail with, and the second is given.
		advice, want string
	}{
		"offsets":             {from: "datetime", values: "'2022-05-01 09:00+03:00', '2022-05-01 09:00:00'", want: "timestamp with time zone: 2022-05-01 06:00:00+00, 2022-05-01 09:00:00+00"},
		"a short offset":      {from: "datetime", values: "'2022-05-01 09:00:00+00:00', NULL, '2022-05-01 09:00-03'", want: "timestamp with time zone: 2022-05-01 09:00:00+00, NULL, 2022-05-01 12:00:00+00"},
		"only UTC":            {from: "datetime", values: "'2022-05-01T09:00:00Z'", want: "timestamp without time zone: 2022-05-01 09:00:00"},
		"as Go stores times":  {from: "timestamp", values: "'2022-05-01 09:00:00.5 +0200 CEST'", want: "timestamp with time zone: 2022-05-01 07:00:00.5+00"},
		"times in dates":      {from: "date", values: "'2022-05-01', '2022-05-01 18:45'", want: "timestamp without time zone: 2022-05-01 00:00:00, 2022-05-01 18:45:00"},
		"a lost offset":       {from: "datetime", values: "'2022-05-01 09:00+03:00'", to: "timestamp", advice: "--timezone UTC", want: "timestamp without time zone: 2022-05-01 06:00:00"},
		"day or month":        {from: "date", values: "'05/06/2022'", advice: "--date-format %d/%m/%Y", want: "date: 2022-06-05"},
		"a later row settles": {from: "text", values: "'05/06/2022', '30/06/2022'", to: "date", onPostgres: true, want: "date: 2022-06-05, 2022-06-30"},
		"milliseconds":        {from: "datetime", values: "1500000000123", to: "timestamptz", advice: "--date-format %Q", want: "timestamp with time zone: 2017-07-14 02:40:00.123+00"},
		"seconds":             {from: "bigint", values: "1500000000", to: "timestamptz", onPostgres: true, advice: "--date-format %s", want: "timestamp with time zone: 2017-07-14 02:40:00+00"},
		"numbers among text":  {from: "numeric", values: "1.125, '7,25', ''", to: "numeric", want: "numeric: 1.125, 7.25, NULL"},
		"text for money":      {from: "text", values: "'7,25'", to: "money", onPostgres: true, want: "money: $7.25"},
		"money for a number":  {from: "money", values: "'-1234.50'", to: "numeric", onPostgres: true, want: "numeric: -1234.50"},
		"texts for dates":     {from: "text[]", values: "'{05/06/2022}'", to: "date[]", onPostgres: true, advice: "--date-format %d/%m/%Y", want: "date[]: {2022-06-05}"},
		"JSON for an array":   {from: "json", values: `'["a b", null]'`, to: "text[]", want: `text[]: {"a b",NULL}`},
		"no zone is UTC":      {from: "timestamp", values: "'2022-05-01 09:00'", to: "timestamptz", onPostgres: true, want: "timestamp with time zone: 2022-05-01 09:00:00+00"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from, to := testbed.SQLite(t), testbed.Postgres(t)
			if c.onPostgres {
				from = to
			}
			source := open(t, from, "CREATE TABLE s (id int PRIMARY KEY, v "+c.from+")")
			for id, value := range strings.Split(strings.ReplaceAll(c.values, `", null`, `",null`), ", ") {
				testbed.Exec(t, source, fmt.Sprintf("INSERT INTO s VALUES (%d, %s)", id, value))
			}
			target := testbed.Open(t, to+"?timezone=UTC")
			if c.to != "" {
				testbed.Exec(t, target, "CREATE TABLE t (id int, v "+c.to+")")
			}
			args, elsewhere := []string{"copy", "--from", from, "--from-table", "s", "--table", "t"}, to+"?timezone=Asia/Tokyo"
			if c.advice != "" {
				require.Contains(t, command(t.Context(), elsewhere, args...).Error, c.advice)
			}
			succeed(t, elsewhere, append(args, strings.Fields(c.advice)...)...)
			assert.Equal(t, c.want, testbed.Get[string](t, target, `SELECT min(pg_typeof(v)::text) || ': ' || string_agg(coalesce(v::text, 'NULL'), ', ' ORDER BY id) FROM t`))
		})
	}
}

func TestCopyRejectsWhatWouldLoseItsTime(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := open(t, url, `CREATE TABLE s (id int PRIMARY KEY, v timestamp); CREATE TABLE t (id int, v date);
			INSERT INTO s VALUES (1, '2022-05-01 00:00:00'), (2, '2022-05-01 18:45:00'), (3, '2022-05-03 00:00:00')`)
		args := []string{"copy", "--from-table", "s", "--table", "t"}
		assert.Contains(t, command(t.Context(), url, args...).Error, `record 2, column "v": "2022-05-01 18:45:00" has a time of day`)
		succeed(t, url, append(args, "--skip-limit", "1")...)
		assert.Equal(t, []string{"1 2022-05-01", "3 2022-05-03"}, testbed.Query[string](t, db, `SELECT id || ' ' || v FROM t ORDER BY id`))
	})
}

func TestAResumedCopyReadsTheRestAsItBegan(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := open(t, url, manyRows+`; UPDATE t SET v = '05/06/2022'; UPDATE t SET v = '30/06/2022' WHERE id = 1; UPDATE t SET v = '1500076800' WHERE id = 2900;
			CREATE TABLE u (id int, v date)`)
		args := []string{"copy", "--from-table", "t", "--table", "u", "--chunk-size", "100", "--window", "1"}
		require.Contains(t, command(t.Context(), url, args...).Error, "add --date-format %s")
		testbed.Exec(t, db, `UPDATE t SET v = '06/30/2022' WHERE id = 1`)

		refused := command(t.Context(), url, append(args, "--date-format", "%m/%d/%Y")...)
		assert.Equal(t, 3, refused.Code)
		assert.Contains(t, refused.Error, `column "v" was read with the day first`)
		assert.Equal(t, 1, strings.Count(refused.Error, "Undo the change"))
		succeed(t, url, append(args, "--date-format", "%s")...)
		assert.Equal(t, []string{"2017-07-15 1", "2022-06-05 2998", "2022-06-30 1"}, testbed.Query[string](t, db, `SELECT v || ' ' || count(*) FROM u GROUP BY v ORDER BY v`))
	})
}

func TestArraysAreExportedAsJSONArrays(t *testing.T) {
	t.Parallel()
	url, path := testbed.Postgres(t), filepath.Join(t.TempDir(), "t.jsonl")
	open(t, url, `CREATE TABLE t (id int PRIMARY KEY, a text[], b numeric[], c bool[], d jsonb[], e int[]);
		INSERT INTO t VALUES (1, '{x,"y z",NULL}', '{{1.50},{NaN}}', '{t,f}', ARRAY['{"k": 1}'::jsonb], '[0:0]={7}')`)
	succeed(t, url, "export", "--from-table", "t", "--out", path)
	assert.JSONEq(t, `{"id":1,"a":["x","y z",null],"b":[[1.50],["NaN"]],"c":[true,false],"d":[{"k":1}],"e":"[0:0]={7}"}`, contentOf(t, path))
}

func TestAChangeOfClocksIsReadAsPostgresReadsIt(t *testing.T) {
	t.Parallel()
	url, path := testbed.Postgres(t), filepath.Join(t.TempDir(), "t.csv")
	db := open(t, url, `CREATE TABLE t (wall timestamp, at timestamptz)`)
	// These days have the changes of 2011, when Samoa also skipped a whole day.
	lines := testbed.Query[string](t, db, `SELECT w || ',' || w FROM unnest('{2011-03-12,2011-03-26,2011-04-02,2011-10-01,2011-10-29,2011-11-05,2011-12-29}'::date[]) d,
		generate_series(d::timestamp, d + interval '3 days', '15 minutes') w`)
	require.NoError(t, os.WriteFile(path, []byte("wall,at\n"+strings.Join(lines, "\n")), 0o600))
	for _, zone := range []string{"Europe/Dublin", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia"} {
		assert.Equal(t, len(lines), succeed(t, url, "load", path, "--table", "t", "--mode", "truncate", "--again", "--timezone", zone).Written)
		assert.Empty(t, testbed.Query[string](t, db, `SELECT wall::text FROM t WHERE at <> wall AT TIME ZONE $1`, zone), zone)
	}
}

func TestANumberInJSONHasAPoint(t *testing.T) {
	t.Parallel()
	url := testbed.Postgres(t)
	db := open(t, url, `CREATE TABLE t (id int, a float8, b numeric)`)
	succeed(t, url, "copy", "--query", `SELECT 1 id, '1.125'::jsonb a, '1,5'::text b`, "--order-key", "id", "--table", "t")
	assert.Equal(t, "(1,1.125,1.5)", testbed.Get[string](t, db, `SELECT t::text FROM t`))
}
