package rejectfile

import (
	"bytes"

	"github.com/tranche/tranche/internal/record/row"
)

// CSV respells a database's row as a CSV record. NULL is an empty field, and
// empty text is quoted.
func CSV(line row.Line) (record []byte) {
	separator := ""
	for field, valid := range line.Fields() {
		record, separator = append(record, separator...), ","
		switch {
		case !valid:
		case len(field) == 0 || bytes.ContainsAny(field, ",\"\r\n"):
			record = append(append(append(record, '"'), bytes.ReplaceAll(field, []byte(`"`), []byte(`""`))...), '"')
		default:
			record = append(record, field...)
		}
	}
	return record
}
