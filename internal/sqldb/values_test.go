package sqldb_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestTextFitsAColumn(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	for text, want := range map[string]string{
		"":                          "",
		"ééééé":                     "ééééé",
		"abcdef":                    "abcd…",
		"a\x00b\xffc":               "a\uFFFDb\uFFFDc",
		strings.Repeat("日", 10_000): "日日日日…",
	} {
		assert.Equal(t, want, testbed.Get[string](t, db, "SELECT $1::text", sqldb.Text(text, 5)))
	}
}
