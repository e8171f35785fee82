package sqldb

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNumberParams(t *testing.T) {
	query, names := NumberParams(`SELECT :a::int, ':no', 'it''s :no', E'\':no', ":no", $$:no$$, $x$ $$ :no $x$, a$b$, list[1:2], /* :no */ :é_1 -- :no
		, :a`)
	assert.Equal(t, `SELECT $1::int, ':no', 'it''s :no', E'\':no', ":no", $$:no$$, $x$ $$ :no $x$, a$b$, list[1:2], /* :no */ $2 -- :no
		, $3`, query)
	assert.Equal(t, []string{"a", "é_1", "a"}, names)
}

func FuzzNumberParams(f *testing.F) {
	for _, seed := range []string{`:a::b`, `':a' :b`, `$x$:a$x$`, `E'\'' :a`, "--:a\n:b /*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, statement string) {
		query, names := NumberParams(statement)
		require.Equal(t, strings.Count(statement, ":")-len(names), strings.Count(query, ":"))
		if len(names) == 0 {
			require.Equal(t, statement, query)
		}
		_, names = NumberParams("'" + strings.ReplaceAll(statement, "'", "''") + "'")
		require.Empty(t, names)
	})
}
