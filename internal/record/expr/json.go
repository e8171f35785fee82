package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/vm/runtime"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

func fromJSON(v ...any) (any, error) {
	text, ok := v[0].(string)
	if !ok {
		return nil, fmt.Errorf("fromJSON needs text, not %v", v[0])
	}
	raw, err := validJSON(text)
	if err != nil {
		return nil, err
	}
	return decode(raw)
}

// validJSON takes an empty text for null. encoding/json bounds the depth, at 10,000.
func validJSON(text string) (json.RawMessage, error) {
	raw := bytes.TrimSpace([]byte(text))
	switch {
	case len(raw) == 0:
		return json.RawMessage("null"), nil
	case !json.Valid(raw):
		return nil, parse.Invalid(raw, "is not JSON")
	}
	return raw, nil
}

// decode keeps every digit of the numbers.
func decode(raw json.RawMessage) (value any, err error) {
	if raw[0] == '"' {
		field, err := row.JSONField(raw)
		return string(field.Text), err
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	return withNumbers(value)
}

func withNumbers(value any) (_ any, err error) {
	switch value := value.(type) {
	case json.Number:
		return literalNumber(string(value))
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			value[i], err = withNumbers(value[i])
		}
	case map[string]any:
		for key := range value {
			if value[key], err = withNumbers(value[key]); err != nil {
				break
			}
		}
	}
	return value, err
}

func isNested(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 0 && (text[0] == '[' || text[0] == '{')
}

// unpack returns its last argument, decoded if it is the array or object in one of some
// columns. Before it come the Env and those columns.
func unpack(v ...any) (any, error) {
	env, _ := v[0].(*Env)
	columns, _ := v[1].([]string)
	for _, column := range columns {
		if text, found := env.nested[column]; found && v[2] == any(text) {
			return fromJSON(text)
		}
	}
	return v[2], nil
}

// Paths has whether each path that was followed has ever led to something.
type Paths map[string]bool

// Missing returns those that have not.
func (p Paths) Missing() (missing []string) {
	for path, found := range p {
		if !found {
			missing = append(missing, path)
		}
	}
	slices.Sort(missing)
	return missing
}

// A path is what is known of a call of member.
type path struct {
	// text is as the expression has it, or empty if there are no keys.
	text string
	// inJSON says that it starts from a column of JSON, whose values need not all be nested.
	inJSON bool
}

// member gets the Env, a path, a value, and the keys and indexes to follow from that.
// Text is read as JSON, of which only the value at the end is decoded. What JSON lacks is NULL,
// but an index past the end of a list that the expression has made is an error.
func member(v ...any) (value any, err error) {
	env, _ := v[0].(*Env)
	p, _ := v[1].(path)
	value, err = p.open(v[2])
	for _, key := range v[3:] {
		if err == nil {
			value, err = p.open(value)
		}
		if err == nil {
			value, err = step(value, key)
		}
	}
	if err != nil {
		return nil, err
	}
	if env != nil && env.Paths != nil && p.text != "" && v[2] != nil {
		env.Paths[p.text] = env.Paths[p.text] || value != nil
	}
	if raw, undecoded := value.(json.RawMessage); undecoded {
		return decode(raw)
	}
	return value, nil
}

// open takes a text for JSON, and returns any other value as it is.
func (p path) open(value any) (any, error) {
	text, isText := value.(string)
	if !isText {
		return value, nil
	}
	raw, err := validJSON(text)
	if err == nil && !p.inJSON && !isNested(raw) && string(raw) != "null" {
		err = parse.Invalid(raw, "is not a JSON object or array; for a part of a text, use a slice such as x[0:1]")
	}
	return raw, err
}

func step(from, key any) (any, error) {
	switch from := from.(type) {
	case json.RawMessage:
		switch from[0] {
		case '{':
			var object map[string]json.RawMessage
			err := json.Unmarshal(from, &object)
			return memberOf(object, key), err
		case '[':
			var list []json.RawMessage
			err := json.Unmarshal(from, &list)
			return elementOf(list, key), err
		}
		return nil, nil
	case map[string]any:
		return memberOf(from, key), nil
	case nil, bool, int, float64, long:
		return nil, nil
	}
	if key == nil {
		return nil, nil
	}
	return runtime.Fetch(from, approximate(key)), nil
}

// memberOf takes a number for its text, as JSON has no other keys.
func memberOf[T any](object map[string]T, key any) any {
	name, isText := key.(string)
	if !isText && key != nil {
		name = fmt.Sprint(key)
	}
	if value, found := object[name]; found && key != nil {
		return value
	}
	return nil
}

// elementOf counts a negative index from the end.
func elementOf(list []json.RawMessage, key any) any {
	if key = approximate(key); !is[int](key) && !is[float64](key) {
		return nil
	}
	index := runtime.ToInt(key)
	if index < 0 {
		index += len(list)
	}
	if index < 0 || index >= len(list) {
		return nil
	}
	return list[index]
}
