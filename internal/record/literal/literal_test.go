package literal_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/record/literal"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// rewriters return the text that each type's parts are put together in, or false.
var rewriters = map[string]func([]byte) ([]byte, bool){
	"text[]": func(text []byte) ([]byte, bool) {
		array, ok := literal.ParseArray(text, ',')
		return array.AppendTo(nil, ','), ok
	},
	"pair": func(text []byte) ([]byte, bool) {
		tuple, ok := literal.ParseComposite(text)
		return tuple.AppendTo(nil), ok
	},
	"textrange": func(text []byte) ([]byte, bool) {
		tuple, ok := literal.ParseRange(text)
		return tuple.AppendTo(nil), ok
	},
	"textmultirange": func(text []byte) ([]byte, bool) {
		ranges, ok := literal.ParseMultirange(text)
		return literal.AppendMultirange(nil, ranges), ok
	},
}

func TestWhatPostgresReadsKeepsItsMeaning(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	testbed.Exec(t, db, `CREATE TYPE pair AS (a text, b text); CREATE TYPE textrange AS RANGE (subtype = text);
		CREATE FUNCTION meaning(literal text, type text) RETURNS text LANGUAGE plpgsql AS $$
		BEGIN EXECUTE format('SELECT %L::%s::text', literal, type) INTO literal; RETURN literal; EXCEPTION WHEN OTHERS THEN RETURN ''; END $$`)
	const part = ` ?([a-c]|NULL|null|\\[a ,"\\]|"([a ,(){}]|\\["\\]|"")*"){0,2} ?`
	for name, pattern := range map[string]string{
		"text[]":         ` ?(\{(P(,P)?)?\}|\[0:1\]=\{P,P\}|\{ ?\{P\} ?, ?\{P\}\}) ?`,
		"pair":           ` ?\(P,P\) ?`,
		"textrange":      ` ?([\[(]P,P[\])]|Empty) ?`,
		"textmultirange": `\{ ?([\[(]P,P[\])]( ?, ?(empty|\[P,\)))?)? ?\}`,
	} {
		valid := 0
		for _, text := range rapid.SliceOfN(rapid.StringMatching(strings.ReplaceAll(pattern, "P", part)), 300, 300).Example(1) {
			want := testbed.Get[string](t, db, `SELECT meaning($1, $2)`, text, name)
			if want == "" {
				continue
			}
			valid++
			rewritten, ok := rewriters[name]([]byte(text))
			require.True(t, ok, "%s %s", name, text)
			require.Equal(t, want, testbed.Get[string](t, db, `SELECT meaning($1, $2)`, string(rewritten), name), "%s %s", name, text)
		}
		assert.Greater(t, valid, 50, name)
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	_, ok := literal.ParseArray([]byte(strings.Repeat("{", 1<<20)), ',')
	assert.False(t, ok)
	_, err := literal.ArrayOfJSON([]byte("[[[[[[[1]]]]]]]"), false)
	assert.ErrorContains(t, err, "at most 6 dimensions")
}

// FuzzLiteral checks that a literal's own text is read back as itself.
func FuzzLiteral(f *testing.F) {
	for _, seed := range []string{`[1:2]={ a\ ,NULL}`, `{{"a\"b"},{""}}`, `(a"b""c",)`, `{[a,b), empty}`, `[,"\\"]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for name, rewrite := range rewriters {
			if once, ok := rewrite(text); ok {
				twice, ok := rewrite(once)
				require.True(t, ok, name)
				require.Equal(t, string(once), string(twice), name)
			}
		}
	})
}
