package structs

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// FuzzDirectTargets checks the targets that are set without reflection against
// their setters.
func FuzzDirectTargets(f *testing.F) {
	for _, seed := range []string{"", "0", "-0", "-12", "007", "1.000", " 5", "999999999999999999", "9223372036854775808", "2024-02-29", "2023-02-29", "2024-01-02 23:59:58"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	type inner struct {
		Count int
		At    time.Time
	}
	type item struct {
		Text  string
		Large int64
		inner
	}
	fields, err := Of[item]("db")
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string, styled bool) {
		var style parse.Style
		var nulls row.Nulls
		if styled {
			nulls = row.Nulls{"-12", "2024-01-02 23:59:58"}
			style = parse.Style{Mark: parse.Comma, Layout: "%Y-%d-%m"}
		}
		for _, field := range fields {
			target, err := NewTarget(field)
			require.NoError(t, err)
			fill := func() (filled item, err error) {
				filler := Filler{Targets: []Target{target}, Styles: []parse.Style{style}, Nulls: nulls}
				_, err = filler.Fill(reflect.ValueOf(&filled).Elem(), []row.Field{{Text: []byte(text), Form: row.Unquoted}})
				return filled, err
			}
			got, err := fill()
			target.direct = notDirect
			want, wantErr := fill()
			require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(err))
			require.Equal(t, want, got)
		}
	})
}
