package json

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// objectOf returns the valid object that a record must be.
func objectOf(record []byte) ([]byte, error) {
	if !json.Valid(record) {
		return nil, notJSON(record)
	}
	text := skipSpace(record)
	if text[0] != '{' {
		return nil, parse.Invalid(text, "is not a JSON object")
	}
	return text, nil
}

func notJSON(record []byte) error {
	for _, prefix := range []string{"//", format.UsualComment} {
		if bytes.HasPrefix(record, []byte(prefix)) {
			return errs.Errorf("the record is not JSON; if it is a comment, add %s", errs.Comment.With(prefix))
		}
	}
	return fmt.Errorf("the record is not JSON: %w", json.Unmarshal(record, new(json.RawMessage)))
}

// A memberVisitor is given a key's text, which it must not keep, and its value's JSON.
type memberVisitor func(key, value []byte) error

// eachMember visits the members of an object. That is valid, so each step finds what it expects.
func eachMember(text []byte, visit memberVisitor) error {
	for text = skipSpace(text[1:]); len(text) > 0 && text[0] == '"'; text = skipSpace(skipSpace(text)[1:]) {
		length := stringLength(text)
		key, err := row.JSONField(text[:length])
		if err != nil {
			return err
		}
		if hasNUL(key, text[:length]) {
			return fmt.Errorf("in the key %s, %w", parse.Excerpt(key.Text), format.ErrNUL)
		}
		text = skipSpace(skipSpace(text[length:])[1:])
		length = valueLength(text)
		if err := visit(key.Text, text[:length:length]); err != nil {
			return err
		}
		text = text[length:]
	}
	return nil
}

// hasNUL searches only the field of a value that has escapes.
func hasNUL(field row.Field, value []byte) bool {
	return field.Form == row.JSONString && len(field.Text) != len(value)-2 && bytes.IndexByte(field.Text, 0) >= 0
}
