package fill

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// FuzzPlainTargets holds the targets that are set without reflection to Set.
func FuzzPlainTargets(f *testing.F) {
	for _, seed := range []string{"", "0", "-0", "-12", "007", "1.000", " 5", "999999999999999999", "9223372036854775808", "2024-02-29", "2023-02-29", "2024-01-02 23:59:58"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	type item struct {
		Text  string
		Large int64
		Count int
		At    time.Time
	}
	fields, err := Fields(reflect.TypeFor[item]())
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string, styled bool) {
		var style parse.Style
		if styled {
			style = parse.Style{Mark: parse.Comma, Layout: "%Y-%d-%m"}
		}
		for _, field := range fields {
			target, err := NewTarget(field)
			require.NoError(t, err)
			value := row.Field{Text: []byte(text), Form: row.Unquoted}
			var want, got item
			wantErr := target.Set(reflect.ValueOf(&want).Elem(), value, nil, &style)
			form := Form{Targets: []Target{target}, Styles: []parse.Style{style}}
			_, err = form.Fill(reflect.ValueOf(&got).Elem(), []row.Field{value})
			require.Equal(t, wantErr, err)
			require.Equal(t, want, got)
		}
	})
}
