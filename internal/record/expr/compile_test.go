package expr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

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

// An operand that passes through ?? is of no known kind, so its operator is replaced.
func TestOperatorsThatAreLeftToTheLibraryAgreeWithTheirReplacements(t *testing.T) {
	kinds := map[string]row.Kind{"n": row.Integer, "m": row.Integer, "s": row.Text}
	texts := map[row.Kind][]string{row.Integer: {"", "0", "-7", "7", "9223372036854775807", "-9223372036854775808"}, row.Text: {"", "7", "a", "é"}}
	rapid.Check(t, func(t *rapid.T) {
		var env Env
		for _, name := range []string{"n", "m", "s"} {
			if text := rapid.SampledFrom(texts[kinds[name]]).Draw(t, name); text == "" {
				env.SetNull(VariableOf(name))
			} else {
				require.NoError(t, env.Set(VariableOf(name), &parse.Spec{Kind: kinds[name]}, row.Field{Text: []byte(text)}))
			}
		}
		form := rapid.SampledFrom([]string{"{n} # 7", "{n} # m", "{n} % 4 # 3", "{n} % 5 % 2 # {m} % 3", `{s} # "a"`, "(m > 0 ? {n} : 7) # 7"}).Draw(t, "form")
		form = strings.Replace(form, "#", rapid.SampledFrom(comparisons).Draw(t, "operator"), 1)
		evaluate := func(before, after string) bool {
			p, err := Compile(strings.NewReplacer("{", before, "}", after).Replace(form), Input{Kinds: kinds})
			require.NoError(t, err)
			result, err := env.EvalBool(p)
			require.NoError(t, err)
			return result
		}
		require.Equal(t, evaluate("(", " ?? null)"), evaluate("", ""))
	})
}
