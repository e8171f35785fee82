package csv

import (
	"github.com/tranche/tranche/internal/format/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// FieldOf is replaced by format.PlainField.
func FieldOf(text []byte) row.Field { return format.PlainField(text) }
