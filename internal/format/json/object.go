package json

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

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
		key, err := unquote(text[:length])
		if err != nil {
			return err
		}
		text = skipSpace(skipSpace(text[length:])[1:])
		length = valueLength(text)
		value, err := fieldOf(text[:length:length])
		if err != nil {
			return &errs.ColumnError{Column: string(key), Err: err}
		}
		if err := visit(key, value); err != nil {
			return err
		}
		text = text[length:]
	}
	return nil
}

func fieldOf(value []byte) (row.Field, error) {
	switch value[0] {
	case 'n':
		return row.Field{}, nil
	case '"':
		text, err := unquote(value)
		return row.Field{Text: text, Form: row.JSONString}, err
	case '{', '[':
		var compact bytes.Buffer
		err := json.Compact(&compact, value)
		return row.Field{Text: compact.Bytes(), Form: row.JSONNested}, err
	default:
		return row.Field{Text: value, Form: row.JSONLiteral}, nil
	}
}

func unquote(quoted []byte) ([]byte, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	var text string
	switch err := json.Unmarshal(quoted, &text); {
	case err != nil:
		return nil, err
	case strings.ContainsRune(text, 0):
		return nil, errors.New("the text has a NUL character, which a database cannot store")
	case strings.ContainsRune(text, utf8.RuneError) && !bytes.ContainsRune(quoted, utf8.RuneError) && !bytes.Contains(bytes.ToLower(quoted), []byte(`\ufffd`)):
		return nil, errors.New("the text has half of a surrogate pair")
	}
	return []byte(text), nil
}
