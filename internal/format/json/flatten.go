package json

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
)

// eachLeaf is eachMember with the members of nested objects in their place, each
// named by the keys that lead to it, as in actor_login. An empty object is null.
func eachLeaf(object []byte, visit memberVisitor) error {
	return eachLeafBelow(nil, 1, object, visit)
}

func eachLeafBelow(prefix []byte, depth int, object []byte, visit memberVisitor) error {
	return eachMember(object, func(key, value []byte) error {
		name := append(prefix, key...) //nolint:gocritic // members take turns in the room after the prefix
		switch {
		case len(name) > maxName:
			return fmt.Errorf("the flattened name %s is longer than the limit of %d bytes", excerpt(name), maxName)
		case value[0] != '{':
			return visit(name, value)
		case skipSpace(value[1:])[0] == '}':
			return visit(name, []byte("null"))
		case depth == maxDepth:
			return fmt.Errorf("the objects at %s are nested deeper than the limit of %d", excerpt(name), maxDepth)
		}
		return eachLeafBelow(append(name, '_'), depth+1, value, visit)
	})
}

// Flatten returns a record as an object that has no objects as its members.
func Flatten(record []byte) ([]byte, error) {
	object, err := objectOf(record)
	if err != nil {
		return nil, err
	}
	flat, seen := []byte{'{'}, map[string][]byte{}
	err = eachLeaf(object, func(name, value []byte) error {
		switch first, isRepeated := seen[string(name)]; {
		case isRepeated && bytes.Equal(first, value):
			return nil
		case isRepeated:
			return &errs.ColumnError{Column: string(name), Err: format.ErrSameFlatName}
		case len(seen) == format.MaxFields:
			return fmt.Errorf("the record has more than the limit of %d keys", format.MaxFields)
		case len(seen) > 0:
			flat = append(flat, ',')
		}
		seen[string(name)] = value
		key, err := json.Marshal(string(name))
		flat = append(append(append(flat, key...), ':'), value...)
		return err
	})
	return append(flat, '}'), err
}
