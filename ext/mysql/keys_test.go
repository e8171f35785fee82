package mysql_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/testutil/conformance"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/source"
)

// Each value is in two rows, which the other column of the key tells apart.
func TestAKeyOfAnyTypeLosesAndRepeatsNoRow(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const words = `''; 'a\t'; 'a'; 'a '; 'A'; 'á'; 'ß'; 'ss'; 'a\\'; 'a'''; '?'; '€'; 'Z'`
	long := strings.Repeat("x", 300)
	keys := map[string]string{
		"bigint unsigned":                       "0; 9223372036854775807; 9223372036854775808; 18446744073709551614; 18446744073709551615",
		"tinyint(1)":                            "-1; 0; 1; 2; 3",
		"bit(64)":                               "0; 49; 255; 0xfffffffffffffffe; 0xffffffffffffffff",
		"decimal(40,20)":                        "-1; 1.00000000000000000001; 1.00000000000000000002; 1.00000000000000000003",
		"float":                                 "-0.1; 0.1; 1.0000001; 1.0000002; 3e38",
		"float(7,2)":                            "-0.1; 0.1; 0.11; 0.7",
		"double":                                "-1.2345678901234567e-100; -1.2345678901234569e-100; 0.3; 0.30000000000000004",
		"year":                                  "0; 1901; 2000; 2155",
		"date":                                  "0; '0000-01-01'; '2026-00-00'; '2026-02-00'; '2026-02-28'; '2026-02-31'; '2026-03-01'",
		"datetime(6)":                           "0; '2026-02-00 10:00'; '2026-02-01'; '2026-02-01 00:00:00.000001'; '9999-12-31 23:59:59.999999'",
		"timestamp(6)":                          "0; '1970-01-01 00:00:01'; '2026-10-25 00:30'; '2026-10-25 00:30:00.000001'",
		"time(1)":                               "'-100:00'; '-00:00:00.5'; 0; '20:00'; '100:00'",
		"enum('z','3','a''s','1')":              "'refused'; 1; 2; 3; 4",
		"set('z','3','a')":                      "0; 1; 2; 3; 4; 7",
		"varbinary(4)":                          "''; 0x00; 0x0000; 0x20; 0x27; 0x41; 0x61; 0xff",
		"char(4) COLLATE utf8mb4_general_ci":    words + "; '😀'; '😁'",
		"varchar(4) COLLATE utf8mb4_unicode_ci": words,
		"varchar(4) COLLATE utf8mb4_bin":        words,
		"varchar(4) CHARSET latin1":             words,
		"varchar(4) CHARSET utf8mb3":            words,
		"varchar(4) COLLATE cp1250_czech_cs":    words + "; 0x81; 0x83; 'ch'",
		"varchar(4) CHARSET cp1251":             words + "; 0x98; 'я'",
		"varchar(4) CHARSET cp932":              words + "; 0x8790; 0x81e0; 0xfa5c; 0xed40", // each pair is one character in UTF-8
		"varchar(4) CHARSET big5":               words + "; '中'; '啊'; 0xa140; 0xf9d5",
		"varchar(4) CHARSET utf16":              words,
		"varchar(400)":                          fmt.Sprintf("'%sc'; '%[1]sb'; '%[1]sa'", long),
	}
	modes := "ANSI_QUOTES"
	if s.isMaria {
		keys["uuid"] = "'00000001-0000-1000-8000-000000000003'; '00000002-0000-1000-8000-000000000002'; '00000003-0000-1000-8000-000000000001'"
		keys["char(4) COLLATE utf8mb4_nopad_bin"] = words + `; 'a\0'; '\t'; '\0'`
		keys["varchar(4) COLLATE utf8mb4_nopad_bin"] = words + `; 'a\0b'`
		keys["varchar(600) COLLATE utf8mb4_uca1400_as_cs"] = words
		keys["varchar(4) CHARSET ascii"] = "0x61; 0x80; 0x81; 0xff; '?'"
		keys["inet6"] = "'::9'; '::10'; 'a::'"
		keys["varchar(4) COLLATE utf8mb4_uca1400_nopad_as_cs"], modes = words, "ORACLE,EMPTY_STRING_IS_NULL"
	} else {
		keys["varchar(4) COLLATE utf8mb4_0900_ai_ci"] = words
	}
	handle := s.handle("parseTime=true&interpolateParams=true&max_sort_length=4096&sql_mode='" + modes + "'")
	for declared, values := range keys {
		t.Run(declared, func(t *testing.T) {
			s := s
			s.T = t
			var rows []string
			for value := range strings.SplitSeq(values, "; ") {
				rows = append(rows, fmt.Sprintf("(%d, 0, %s), (%d, 0, %[2]s)", len(rows), value, 99-len(rows)))
			}
			s.exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (n int NOT NULL, same int NOT NULL, k "+declared+" NOT NULL, PRIMARY KEY (k, n))", "INSERT INTO t VALUES "+strings.Join(rows, ", "))
			url := s.url + "?zero_dates=keep&ssl-mode=disabled"
			for _, from := range []query.Source{
				{URL: url, Table: "t"},
				{URL: url, SQL: "SELECT * FROM t IGNORE INDEX (PRIMARY)", Key: []string{"same", "k", "n"}},
				{URL: url, SQL: "SELECT DISTINCT * FROM t LIMIT 99", Key: []string{"k", "n"}},
				{DB: handle, Table: "t"},
			} {
				from.PageSize = 1
				s.requireEachOnce(from, 2*len(rows))
			}
		})
	}
}

// requireEachOnce reads the column n, whole and then on both sides of every row.
func (s site) requireEachOnce(from query.Source, count int) {
	type numbered struct{ N int }
	read := func(bounds chunk.Range) (keys [][]byte, all []int) {
		all = []int{}
		require.NoError(s, query.Items(s.Context(), from, nil, bounds, func(key []byte, item numbered) error {
			require.NotContains(s, all, item.N, from.SQL)
			keys, all = append(keys, key), append(all, item.N)
			return nil
		}), from.SQL)
		return keys, all
	}
	keys, all := read(chunk.Range{})
	require.Len(s, all, count, from.SQL)
	from.PageSize = 0
	for i := 0; i < count; i += 3 {
		_, before := read(chunk.Range{Before: keys[i]})
		_, after := read(chunk.Range{After: keys[i]})
		require.Equal(s, [][]int{all[:i], all[i+1:]}, [][]int{before, after}, from.SQL)
	}
}

func TestAKeyThatCannotOrderTheRowsIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE t (id int PRIMARY KEY, name varchar(9) COLLATE utf8mb4_general_ci NOT NULL, body text NOT NULL, at timestamp NULL, place point)",
		"INSERT INTO t SELECT i, ELT(i + 1, 'a', 'b', 'c', 'Ç ', 'd'), CONCAT(REPEAT('x', 40000), i), NULL, POINT(i, i) FROM "+numbers+" WHERE i < 5")
	for key, problem := range map[string]string{"name": "more than one row", "body": "too long to be sorted", "at": "is NULL", "place": "no reliable order"} {
		_, _, err := s.read(query.Source{URL: s.url, Table: "t", Key: []string{key}, PageSize: 1}, chunk.Range{})
		require.ErrorContains(t, err, problem)
	}
	s.exec("UPDATE t SET body = CONCAT(REPEAT('x', 5000), 9 - id)")
	assert.Len(t, s.rows(query.Source{URL: s.url, Table: "t", Key: []string{"body"}, PageSize: 1}), 5)

	keys, rows, err := s.read(query.Source{URL: s.url, SQL: "SELECT id / 3 AS third FROM t", Key: []string{"third"}, PageSize: 1}, chunk.Range{})
	if err == nil { // some servers round it before they compare it
		assert.Len(t, keys, 5, rows)
	} else {
		require.ErrorContains(t, err, "round it")
	}

	if s.isMaria {
		_, _, err = s.read(query.Source{URL: s.url, SQL: "SELECT CONCAT('a', REPEAT(CHAR(0 USING utf8mb4), id)) COLLATE utf8mb4_nopad_bin AS k FROM t", Key: []string{"k"}}, chunk.Range{})
		require.ErrorContains(t, err, "ends in a NUL")
	}

	s.exec("UPDATE t SET at = FROM_UNIXTIME(id + 1)",
		"REPLACE INTO mysql.time_zone VALUES (9999, 'N'); REPLACE INTO mysql.time_zone_name VALUES ('Somewhere', 9999); REPLACE INTO mysql.time_zone_transition_type VALUES (9999, 0, 3600, 0, 'S')")
	_, _, err = s.read(query.Source{DB: s.handle("time_zone='Somewhere'"), Table: "t", Key: []string{"at"}}, chunk.Range{})
	require.ErrorContains(t, err, "may repeat an hour")
}

func TestPagesUseTheIndex(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	handle := s.handle("sql_select_limit=99&max_sort_length=1024")
	handle.SetMaxOpenConns(1)
	touched := func() (sum int) {
		rows, err := handle.QueryContext(t.Context(), "SHOW SESSION STATUS WHERE Variable_name IN ('Handler_read_next', 'Handler_icp_attempts')")
		require.NoError(t, err)
		defer rows.Close()
		for n := 0; rows.Next(); sum += n {
			require.NoError(t, rows.Scan(new(string), &n))
		}
		require.NoError(t, rows.Err())
		return sum
	}
	caseSensitive := "utf8mb4_0900_as_cs"
	if s.isMaria {
		caseSensitive = "utf8mb4_uca1400_as_cs"
	}
	for declared, value := range map[string]string{
		"varchar(9)": "i % 2", "varchar(9) CHARSET cp1251": "CONCAT('я', i % 2)", "char(9) CHARSET gbk": "CONCAT('中', i % 2)", "varchar(9) COLLATE " + caseSensitive: "i % 2",
		"bigint unsigned": "i % 2", "enum('z','m','a')": "1 + i % 2", "varchar(9) CHARSET latin1": "CONCAT('é', i % 2)",
		"date": "20260101 + i % 2", "timestamp": "FROM_UNIXTIME(99999 + i % 2)", "binary(16)": "UNHEX(LEFT(SHA2(i, 256), 32))",
	} {
		s.exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (k "+declared+" NOT NULL, n int, v int, PRIMARY KEY (k, n))", "INSERT INTO t SELECT "+value+", i, i FROM "+numbers, "ANALYZE TABLE t")
		from, before := query.Source{DB: handle, Table: "t", PageSize: 50}, touched()
		keys, _, err := s.read(from, chunk.Range{})
		require.NoError(t, err)
		require.Len(t, keys, 2000)
		assert.InDelta(t, 2000, touched()-before, 1000, declared)

		before = touched()
		_, rows, err := s.read(from, chunk.Range{After: keys[500], Before: keys[511]})
		require.NoError(t, err)
		assert.Len(t, rows, 10)
		assert.Less(t, touched()-before, 100, declared)
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE t (a enum('z','a'), b varchar(9), n int, PRIMARY KEY (a, b))", "INSERT INTO t VALUES ('z', 'a', 1), ('z', 'B', 2), ('z', 'ç', 3), ('a', '', 4), ('a', 'Á', 5)")
	conformance.Reader[int]{
		New:  func() chunk.Reader[int] { return source.Query[int]{URL: s.url, Table: "t", PageSize: 2} },
		Show: strconv.Itoa, Want: []string{"1", "2", "3", "4", "5"},
	}.Test(t, testbed.SQLite(t))
}
