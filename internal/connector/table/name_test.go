package table

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

func TestParseName(t *testing.T) {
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
		name, err := parseName(sqldb.Postgres, text)
		require.NoError(t, err, text)
		assert.Equal(t, want, name.sql())
	}
	for _, text := range []string{``, ` `, `a.`, `.a`, `a.b.c`, `"a`, `a"b`, `"a"b`, `""`, "a\x00", "\xff"} {
		_, err := parseName(sqldb.Postgres, text)
		assert.ErrorIs(t, err, errs.ErrUsage, text)
	}
	_, err := parseName(sqldb.SQLite, "sales.orders")
	assert.ErrorContains(t, err, "SQLite has no schemas")
}

func FuzzParseName(f *testing.F) {
	for _, seed := range []string{`a`, `A."b""c"`, `"a" . b`, `a.b.c`, `"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		name, err := parseName(sqldb.Postgres, text)
		if err != nil {
			return
		}
		again, err := parseName(sqldb.Postgres, name.sql())
		require.NoError(t, err)
		require.Equal(t, name.schema.folded, again.schema.typed)
		require.Equal(t, name.table.folded, again.table.typed)
	})
}

func TestMatch(t *testing.T) {
	names := []string{"customer_id", "Straße", "ａ１", "caf\u00e9", "#", "%", "a b", "a_b", "名前"}
	for want, index := range map[string]int{
		" Customer-ID ": 0, "STRASSE": 1, "A1": 2, "CAFE\u0301": 3, "#": 4, "%": 5, "a_b": 7, "名 前": 8,
		"AB": -1, "cafe": -1, "?": -1,
	} {
		assert.Equal(t, index, Match(names, want), want)
	}
}
