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
		"let x = s.b; sum(x, #) ?? 12345678901234567890", "int()", "sortBy(s)", "string(n)[1:].x", "concat(s.a[1:], s)", "let t = s ?? n; len(t)", `"a" = lower("b")`,
	} {
		f.Add(seed, `{"a":[1,2.5]}`)
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		QuotedOperands(text)
		if meant, _ := FromSQL(text, func(string) bool { return true }); meant != "" {
			_, err := Variables(meant)
			require.NoError(t, err)
		}
		p, err := Compile(text, Input{Kinds: map[string]row.Kind{"n": row.Integer, "s": row.JSON}, Inferred: parse.Style{Mark: parse.Comma}})
		if err != nil {
			return
		}
		env := Env{Paths: Paths{}}
		require.NoError(t, env.Set(VariableOf("n"), &parse.Spec{Kind: row.Integer}, row.Field{Text: []byte("7")}))
		require.NoError(t, env.Set(VariableOf("s"), &parse.Spec{Kind: row.JSON}, row.Field{Text: []byte(value)}))
		if result, err := env.Eval(p, row.Text); err == nil && result.Form == row.JSONNested {
			_, err := validJSON(string(result.Text))
			require.NoError(t, err)
		}
	})
}

func TestThePlanOfTheFirstReleaseSeesJSONAsText(t *testing.T) {
	for text, want := range map[string]string{"len(sizes)": "7", "sizes[0:1]": "["} {
		p, err := Compile(text, Input{Kinds: map[string]row.Kind{"sizes": row.JSON}, JSONAsText: true})
		require.NoError(t, err)
		var env Env
		require.NoError(t, env.Set(VariableOf("sizes"), &parse.Spec{Kind: row.JSON}, row.Field{Text: []byte("[10,12]"), Form: row.JSONNested}))
		result, err := env.Eval(p, row.Text)
		require.NoError(t, err)
		require.Equal(t, want, string(result.Text))
	}
}
