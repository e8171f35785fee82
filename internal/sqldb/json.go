package sqldb

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
)

// JSON is a value that a text column holds as JSON.
type JSON[T any] struct {
	V T
}

// Value implements driver.Valuer.
func (j JSON[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(j.V)
	return string(text), err
}

// Scan implements sql.Scanner.
func (j *JSON[T]) Scan(column any) error {
	*j = JSON[T]{}
	switch text := column.(type) {
	case nil:
		return nil
	case string:
		return json.Unmarshal([]byte(text), &j.V)
	case []byte:
		return json.Unmarshal(text, &j.V)
	default:
		return fmt.Errorf("a JSON column holds a %T", column)
	}
}
