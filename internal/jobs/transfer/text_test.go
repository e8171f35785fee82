package transfer_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// awkwardText is made of what detection looks for.
var awkwardText = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"k", "a", "1", " ", "#", "# ", "//", "|", "~|~", "::", ",", ";", "\t", "\x01", "\x1a", `"`, `\`, `\N`, "\n", "\r", "é",
}), 0, 3), func(parts []string) string { return strings.Join(parts, "") })

// With only text, nothing but its quotes shows the shape of a file.
func TestAnyTextComesBack(t *testing.T) {
	t.Parallel()
	for seed := range *seeds * 6 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			names := []string{"k", "a", "b"}[:1+seed%3]
			url, columns := testbed.SQLite(t), strings.Join(names, " text, ")+" text"
			db := open(t, url, fmt.Sprintf("CREATE TABLE t (%s, PRIMARY KEY (k)); CREATE TABLE back (%[1]s)", columns))
			var values sqldb.Rows
			for i, key := range rapid.SliceOfNDistinct(awkwardText, 1, 5, rapid.ID).Example(seed) {
				record := []any{key}
				for column := range names[1:] {
					record = append(record, rapid.Ptr(awkwardText, true).Example(seed*100+i*10+column))
				}
				values.Add(record...)
			}
			testbed.Exec(t, db, "INSERT INTO t VALUES "+values.SQL(), values.Args...)
			requireTextBack(t, url, db, names, []string{"t.csv", "t.tsv"}[seed/3%2])
		})
	}
}

func TestTextThatLooksLikeAShapeComesBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		names  []string
		values string
	}{
		"pipes":             {[]string{"k"}, "('a|b')"},
		"controls":          {[]string{"k"}, "('a\x01b'), ('c\x01d')"},
		"signs in the name": {[]string{`"a::b"`}, "('c::d')"},
		"comments":          {[]string{`"# k"`, "a"}, "('# x', NULL), ('# y', 'z'), ('z', 'z')"},
		"the header":        {[]string{"k", "a"}, "('k', 'a')"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, columns := testbed.SQLite(t), strings.Join(c.names, " text, ")+" text"
			db := open(t, url, fmt.Sprintf("CREATE TABLE t (%s, PRIMARY KEY (%s)); CREATE TABLE back (%[1]s); INSERT INTO t VALUES %[3]s", columns, c.names[0], c.values))
			requireTextBack(t, url, db, c.names, "t.csv")
		})
	}
}

func requireTextBack(t *testing.T, url string, db *sqldb.DB, names []string, file string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), file)
	succeed(t, url, "export", "--from", url, "--from-table", "t", "--out", path)
	o := command(t.Context(), url, "load", path, "--table", "back")
	if strings.Contains(o.Error, "the header may be line 1") {
		// A row of only blank texts is also what a spreadsheet puts below a title.
		require.Regexp(t, `(?m)^"\s*"([,\t]("\s*")?)+$`, contentOf(t, path), o.Error)
		o = command(t.Context(), url, "load", path, "--table", "back", "--skip-lines", "0")
	}
	require.Zero(t, o.Code, "%s in %q", o.Error, contentOf(t, path))
	query := "SELECT quote(" + strings.Join(names, ") || ' ' || quote(") + ") FROM %s ORDER BY 1"
	require.Equal(t, testbed.Query[string](t, db, fmt.Sprintf(query, "t")), testbed.Query[string](t, db, fmt.Sprintf(query, "back")), "%q", contentOf(t, path))
}
