package mysql_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/source"
)

func TestEachTypeIsReadExactly(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	type column struct{ declared, given, line, inPostgres string }
	wide := strings.Repeat("9", 35) + "." + strings.Repeat("1", 30)
	columns := []column{
		{"tinyint(1)", "-7", "-7", "smallint"},
		{"smallint unsigned", "65535", "65535", "integer"},
		{"int(8) zerofill", "4294967", "4294967", "bigint"},
		{"bigint", "-9223372036854775808", "-9223372036854775808", "bigint"},
		{"bigint unsigned", "18446744073709551615", "18446744073709551615", "numeric(20,0)"},
		{"bit(1)", "1", "1", "bigint"},
		{"bit(64)", "0xffffffffffffff01", "18446744073709551361", "numeric(20,0)"},
		{"decimal(65,30)", "-" + wide, "-" + wide, "numeric(65,30)"},
		{"decimal(8,2) zerofill", "1.5", "1.50", "numeric(8,2)"},
		{"float", "1.2345678", "1.2345678", "real"},
		{"float(7,2)", "12.34", "12.34", "real"},
		{"double", "-1.2345678901234567e-100", "-1.2345678901234567e-100", "double precision"},
		{"year", "2155", "2155", "smallint"},
		{"date", "'1000-01-01'", "1000-01-01", "date"},
		{"datetime(6)", "'2026-03-29 02:30:00.50'", "2026-03-29 02:30:00.5", "timestamp without time zone"},
		{"timestamp(3) NULL", "'2026-10-25 00:30:10'", "2026-10-25 00:30:10+00:00", "timestamp with time zone"},
		{"time(6)", "'-838:59:58.25'", "-838:59:58.25", "interval"},
		{"enum('z','2','a')", "'2'", "2", "text"},
		{"set('z','a')", "'a,z'", "z,a", "text"},
		{"char(4)", "''", "", "character varying(4)"},
		{"varchar(9) CHARSET latin1", "'€é '", "€é ", "character varying(9)"},
		{"text CHARSET cp1251", "'Да?'", "Да?", "text"},
		{"varchar(9) CHARSET utf16", "'😀?'", "😀?", "character varying(9)"},
		{"tinytext CHARSET utf8mb3", `'\\N\t名'`, `\\N\t名`, "text"},
		{"longtext COLLATE utf8mb4_bin", "'😀'", "😀", "text"},
		{"binary(3)", "0xff", `\\xff0000`, "bytea"},
		{"blob", "''", `\\x`, "bytea"},
		{"point", "POINT(1, 2)", "0101000000000000000000f03f0000000000000040", "text"},
		{"geometry", "0xe61000000101000000000000000000f03f0000000000000040", "0101000020e6100000000000000000f03f0000000000000040", "text"},
		{"int AS (id * 2) VIRTUAL", "DEFAULT", "2", "integer"},
	}
	if s.isMaria {
		const id = "123e4567-e89b-12d3-a456-426614174000"
		columns = append(columns, column{"json", `'{"a":1.50,"a":2}'`, `{"a":1.50,"a":2}`, "json"},
			column{"uuid", "'" + id + "'", id, "uuid"}, column{"inet6", "'2001:db8::1'", "2001:db8::1", "inet"})
	} else {
		columns = append(columns, column{"json", `'{"a":[18446744073709551615]}'`, `{"a": [18446744073709551615]}`, "jsonb"})
	}
	columns = append(columns, column{"int INVISIBLE", "5", "5", "integer"})
	definition, names, given, want, types := "id int PRIMARY KEY", "id", "1", "1", []string{"integer"}
	for i, c := range columns {
		name := fmt.Sprintf("`c``\"%%?%d`", i)
		definition, names, given, want, types = definition+", "+name+" "+c.declared, names+", "+name, given+", "+c.given, want+"|"+c.line, append(types, c.inPostgres)
	}
	s.exec("CREATE TABLE t ("+definition+")", "INSERT INTO t ("+names+") VALUES ("+given+")", "INSERT INTO t (id) VALUES (2)")

	rows := s.rows(query.Source{URL: s.url, Table: "t"})
	require.Equal(t, want, rows[0])
	assert.Equal(t, len(columns)-1, strings.Count(rows[1], `\N`))
	assert.Equal(t, rows, s.rows(query.Source{URL: s.url, SQL: "SELECT " + names + " FROM t ORDER BY id", MayLackKey: true}))
	assert.Equal(t, rows, s.rows(query.Source{DB: s.handle("parseTime=true&loc=Local"), Table: "t", PageSize: 1}))

	s.command(0, "copy --from-table t --table t --key id")
	assert.Equal(t, rows, s.rows(query.Source{URL: s.target, Table: "t"}))
	s.target = testbed.Postgres(t)
	s.command(0, "copy --from-table t --table t --key id")
	assert.Equal(t, types, s.inTarget("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum"))
	assert.Equal(t, want, strings.Replace(s.rows(query.Source{URL: s.target, Table: "t"})[0], "/128", "", 1))
}

func TestAValueThatItsColumnCannotHoldIsRejected(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE t (id int PRIMARY KEY, flag tinyint(1), at time, note text CHARSET cp1251, day date)",
		`INSERT INTO t VALUES (1, 1, '13:00', 'a', '2026-02-28'), (2, 2, NULL, NULL, NULL), (3, 0, '25:00', NULL, NULL), (4, 0, '-01:00', NULL, NULL),
			(5, 0, NULL, 'a\0b', NULL), (6, 0, NULL, NULL, '2026-02-31'), (7, 0, NULL, NULL, '2026-03-00'), (8, 0, NULL, 0xc298, NULL)`)
	s.url, s.target = s.url+"?zero_dates=keep", testbed.Postgres(t)
	testbed.Exec(t, testbed.Open(t, s.target), "CREATE TABLE t (id int, flag boolean, at time, note text, day date)")
	s.command(0, "copy --from-table t --table t --skip-limit 7")
	assert.Equal(t, []string{"(1,t,13:00:00,a,2026-02-28)"}, s.inTarget("SELECT t::text FROM t"))
	assert.Contains(t, s.export("--from-table", "t", "--skip-limit", "1"), "a\x00b")
}

func TestZeroDates(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE t (id int PRIMARY KEY, d date NOT NULL, dt datetime(2) NOT NULL, ts timestamp NULL)",
		"INSERT INTO t SELECT i, '2026-01-31', '2026-01-31', NULL FROM "+numbers+" WHERE i < 100",
		"INSERT INTO t VALUES (100, '0000-00-00', '2026-00-05 01:00:00', 0), (101, '2026-03-00', '0000-01-01', NULL)")
	const copying = "copy --from-table t --table t --with-keys --chunk-size 10"
	assert.Regexp(t, `key "100": column "d": 0000-00-00 is no date; .* zero_dates=null`, s.command(1, copying))

	url := s.url
	s.url, s.target = url+"?zero_dates=null", testbed.Postgres(t)
	s.command(0, copying)
	assert.Equal(t, []string{"(100,,,)", "(101,,,)"}, s.inTarget("SELECT t::text FROM t WHERE id >= 100 ORDER BY id"))
	s.url = url + "?zero_dates=keep"
	assert.Equal(t, "100,0000-00-00,2026-00-05 01:00:00,0000-00-00 00:00:00\n101,2026-03-00,0000-01-01 00:00:00,\n",
		s.export("--query", "SELECT * FROM t WHERE id >= 100", "--order-key", "id"))

	type dated struct{ D *time.Time }
	_, err := items(t, source.Query[dated]{DB: s.handle("parseTime=true"), SQL: "SELECT * FROM t WHERE id = 101", Key: []string{"id"}})
	require.ErrorContains(t, err, `"2026-03-00" is not a time`)
	nulls, err := items(t, source.Query[dated]{URL: url + "?zero_dates=null", SQL: "SELECT * FROM t WHERE id >= ?", Args: []any{100}, Key: []string{"id"}})
	require.NoError(t, err)
	assert.Equal(t, []dated{{}, {}}, nulls)
}

func items[T any](t *testing.T, q source.Query[T]) (all []T, err error) {
	err = q.Read(t.Context(), &chunk.Feed[T]{Item: func(item T) error { all = append(all, item); return nil }})
	return all, err
}

func TestAStructGetsTheSameValuesFromAnyHandle(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE t (id bigint unsigned PRIMARY KEY, n tinyint(1), b bit(1), f float, dt datetime, ts timestamp(1) NULL, j json)",
		`INSERT INTO t VALUES (18446744073709551615, 2, 1, 1.2345678, '2026-01-31 23:00', '2026-01-31 23:00:00.5', '[1]')`)
	type item struct {
		ID     uint64
		N      int
		B      bool
		F      float32
		DT, TS time.Time
		J      json.RawMessage
	}
	at := time.Date(2026, 1, 31, 23, 0, 0, 0, time.UTC)
	for _, q := range []source.Query[item]{{URL: s.url}, {DB: s.handle("")}, {DB: s.handle("parseTime=true&loc=Asia%2FTokyo&interpolateParams=true&sql_select_limit=0")}} {
		q.Table = "t"
		got, err := items(t, q)
		require.NoError(t, err)
		assert.Equal(t, []item{{1<<64 - 1, 2, true, 1.2345678, at, at.Add(time.Second / 2), []byte("[1]")}}, got)
	}
	_, err := items(t, source.Query[item]{DB: s.handle("charset=latin1"), Table: "t"})
	require.ErrorContains(t, err, "charset=utf8mb4")
}
