package infer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// FuzzInference checks that a column's kind holds every value it was inferred from.
func FuzzInference(f *testing.F) {
	for _, seed := range []string{"1|2.5|1e+3", "1,234|0,5", "1.234|1.234.567", "13/01/2024|1/2/2024 10:00", "y|N", "1.5e+300|1,234", "2024-01-31T10:00Z", "$1,200.5|(3 $)", "1/2/24|5 kg", "0.10000000000000000001|1e-40"} {
		f.Add(seed, false, "")
	}
	f.Fuzz(func(t *testing.T, values string, semicolons bool, decimal string) {
		given, _ := parse.NewStyle(parse.Settings{Decimal: decimal, Currency: map[bool]string{true: "$"}[semicolons]})
		profile := &Profile{Given: given}
		var fields []row.Field
		for text := range strings.SplitSeq(values, "|") {
			if field := (row.Field{Text: []byte(text), Form: row.Unquoted}); !row.Nulls(nil).Has(field, row.Other) {
				fields = append(fields, field)
				profile.Observe(field, nil, Position{})
			}
		}
		specs, _, err := Columns([]*Profile{profile}, Options{Semicolons: semicolons, ShowValues: true})
		if err != nil {
			return
		}
		for _, field := range fields {
			_, err := specs[0].Append(nil, specs[0].Kind, field)
			require.NoError(t, err, "as %v", specs[0])
		}
	})
}
