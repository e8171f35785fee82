package expr

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Whatever compiles gives a result or an error, and a translation of SQL parses.
func FuzzExpression(f *testing.F) {
	for _, seed := range []string{
		"s.a[0] + n ** 2", `float(replace(s, ",", ".")) % 1e30`, "n BETWEEN 1 AND 2 OR s NOT LIKE 'a''%'", "sortBy(s.a, -#)", `date(s) > "2024-01-31"`,
		"let x = s.b; sum(x, #) ?? 12345678901234567890", "int()", "sortBy(s)", "string(n)[1:].x",
	} {
		f.Add(seed, `{"a":[1,2.5]}`)
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		QuotedOperands(text)
		if meant := FromSQL(text); meant != "" {
			_, err := Variables(meant)
			require.NoError(t, err)
		}
		p, err := Compile(text, map[string]row.Kind{"n": row.Integer}, parse.Style{}, parse.Style{Mark: parse.Comma})
		if err != nil {
			return
		}
		var env Env
		require.NoError(t, env.Set("n", parse.Spec{Kind: row.Integer}, row.Field{Text: []byte("7")}))
		require.NoError(t, env.Set("s", parse.Spec{Kind: row.Text}, row.Field{Text: []byte(value)}))
		if result, err := env.Eval(p, row.Text); err == nil && result.Form == row.JSONNested {
			_, err := validJSON(string(result.Text))
			require.NoError(t, err)
		}
	})
}
