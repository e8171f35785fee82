package json

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// eachMember calls visit for each member of the object that is record.
func eachMember(record []byte, visit func(key []byte, value row.Field) error) error {
	if !json.Valid(record) {
		return fmt.Errorf("the record is not JSON: %w", json.Unmarshal(record, new(json.RawMessage)))
	}
	text := skipSpace(record)
	if text[0] != '{' {
		return parse.Invalid(text, "is not a JSON object")
	}
	// The text is valid, so each step below finds what it expects.
	for text = skipSpace(text[1:]); len(text) > 0 && text[0] == '"'; text = skipSpace(skipSpace(text)[1:]) {
		length := stringLength(text)
		key, err := fieldOf(text[:length])
		if err != nil {
			return err
		}
		text = skipSpace(skipSpace(text[length:])[1:])
		length = valueLength(text)
		value, err := fieldOf(text[:length:length])
		if err != nil {
			return &errs.ColumnError{Column: string(key.Text), Err: err}
		}
		if err := visit(key.Text, value); err != nil {
			return err
		}
		text = text[length:]
	}
	return nil
}

func fieldOf(value []byte) (row.Field, error) {
	field, err := row.JSONField(value)
	if field.Form == row.JSONString && len(field.Text) != len(value)-2 && bytes.IndexByte(field.Text, 0) >= 0 {
		return row.Field{}, errors.New("the text has a NUL character, which a database cannot store")
	}
	return field, err
}
