package pipeline

import (
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/format/csv"
)

// SplitList splits a parameter at commas. An item that has one is quoted, as in CSV.
func SplitList(text string) []string {
	if text == "" {
		return nil
	}
	fields, err := csv.Dialect{Delimiter: ',', Padded: true}.AppendFields(nil, []byte(text))
	if err != nil {
		return strings.Split(text, ",")
	}
	items := make([]string, len(fields))
	for i, field := range fields {
		items[i] = strings.TrimSpace(string(field.Text))
	}
	return items
}

// SplitNames is SplitList where an item's place means nothing, so that empty ones can go.
func SplitNames(text string) []string {
	return slices.DeleteFunc(SplitList(text), func(name string) bool { return name == "" })
}
