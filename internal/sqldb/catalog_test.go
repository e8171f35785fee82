package sqldb_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/sqlite"
)

func TestSplitTableName(t *testing.T) {
	for text, want := range map[string]string{
		`Orders`:         `"orders"`,
		`"Orders"`:       `"Orders"`,
		`Sales . "a.b"`:  `"sales"."a.b"`,
		`order items-2`:  `"order items-2"`,
		`"say ""hi"""`:   `"say ""hi"""`,
		`Élan`:           `"Élan"`,
		`t; DROP TABLE`:  `"t; drop table"`,
		`"meta."."meta"`: `"meta."."meta"`,
	} {
		name, err := sqldb.SplitTableName(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, name.SQL())
	}
	for _, text := range []string{``, ` `, `a.`, `.a`, `a.b.c`, `"a`, `a"b`, `"a"b`, `""`, "a\x00", "\xff"} {
		_, err := sqldb.SplitTableName(text)
		assert.ErrorIs(t, err, errs.ErrUsage, text)
	}
	_, err := sqlite.Dialect{}.ParseTableName("sales.orders")
	assert.ErrorContains(t, err, "SQLite has no schemas")
}

func FuzzSplitTableName(f *testing.F) {
	for _, seed := range []string{`a`, `A."b""c"`, `"a" . b`, `a.b.c`, `"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name, err := sqldb.SplitTableName(text)
		if err != nil {
			return
		}
		again, err := sqldb.SplitTableName(name.SQL())
		require.NoError(t, err)
		require.Equal(t, name.Schema.Folded, again.Schema.Typed)
		require.Equal(t, name.Table.Folded, again.Table.Typed)
	})
}
