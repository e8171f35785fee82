package dialects_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestClocks(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		before := time.Now().UnixMilli()
		now := testbed.Get[int64](t, db, "SELECT "+db.Dialect.UnixMillis())
		assert.GreaterOrEqual(t, now, before-1, "either may round")
		assert.LessOrEqual(t, now, time.Now().UnixMilli()+1)
		assert.Regexp(t, `^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$`,
			testbed.Get[string](t, db, "SELECT CAST("+db.Dialect.LocalTime()+" AS text)"))
	})
}

func TestTokens(t *testing.T) {
	testbed.EachDialect(t, func(t *testing.T, dialect sqldb.Dialect, _ string) {
		const text = "SELECT 'it''s; --', größe_1 /* ; ' */ FROM t -- ; '\n;'never ends;"
		var tokens []string
		for at, token := range dialect.Lexer().Tokens(text) {
			assert.Equal(t, token, text[at:at+len(token)])
			tokens = append(tokens, token)
		}
		assert.Equal(t, []string{"SELECT", "'it''s; --'", ",", "größe_1", "FROM", "t", ";", "'never ends;"}, tokens)
	})
}

func TestTrimTerminator(t *testing.T) {
	testbed.EachDialect(t, func(t *testing.T, dialect sqldb.Dialect, _ string) {
		for _, query := range []string{"SELECT 1", "SELECT '; -- a'", "SELECT 1 -- a\n, 2", "SELECT 1; SELECT 2", "SELECT 1 /* ; */"} {
			for _, end := range []string{"", ";", " ; -- it's all", "; /* a */ ;\n-- b; c\n"} {
				assert.Equal(t, query, sqldb.TrimTerminator(dialect, query+end))
				assert.Equal(t, query, sqldb.TrimTerminator(nil, query+end))
			}
		}
	})
}

func TestExpressions(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		d := db.Dialect
		assert.Equal(t, 10, testbed.Get[int](t, db, "SELECT "+d.Greatest("9", "10")))

		const text = `it's \' é`
		assert.Equal(t, text, testbed.Get[string](t, db, "SELECT "+d.Literal(text)))
		key := []byte{0, '\'', 0xff}
		assert.Equal(t, key, testbed.Get[[]byte](t, db, string(d.AppendBytesLiteral([]byte("SELECT "), key))))

		list := sqldb.JSON[[]string]{V: []string{text, `"`}}
		assert.ElementsMatch(t, list.V, testbed.Query[string](t, db, "SELECT value FROM "+d.JSONElements("$1"), list))

		testbed.Exec(t, db, "CREATE TABLE t (a timestamp, b timestamp); INSERT INTO t VALUES ('2026-01-01 23:59:00', '2026-01-02 00:00:30.5')")
		assert.InDelta(t, 90.5, testbed.Get[float64](t, db, "SELECT "+d.SecondsBetween("a", "b")+" FROM t"), 0.01)
	})
}
