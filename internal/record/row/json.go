package row

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
)

// JSONField returns the field for one valid JSON value with no space around it. Its
// text may hold a NUL.
func JSONField(value []byte) (Field, error) {
	switch value[0] {
	case 'n':
		return Field{}, nil
	case '"':
		text, err := unquoteJSON(value)
		return Field{Text: text, Form: JSONString}, err
	case '{', '[':
		var compact bytes.Buffer
		err := json.Compact(&compact, value)
		return Field{Text: compact.Bytes(), Form: JSONNested}, err
	default:
		return Field{Text: value, Form: JSONLiteral}, nil
	}
}

func unquoteJSON(quoted []byte) ([]byte, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return nil, err
	}
	if strings.ContainsRune(text, utf8.RuneError) && !bytes.ContainsRune(quoted, utf8.RuneError) && !bytes.Contains(bytes.ToLower(quoted), []byte(`\ufffd`)) {
		return nil, errors.New("the text has half of a surrogate pair")
	}
	return []byte(text), nil
}
