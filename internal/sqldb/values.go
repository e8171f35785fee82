package sqldb

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/errs"
)

// Rows builds the VALUES list of a statement that inserts several rows.
type Rows struct {
	text strings.Builder
	// Args are the statement's arguments.
	Args []any
}

// Add appends one row.
func (r *Rows) Add(values ...any) {
	if len(r.Args) > 0 {
		r.text.WriteByte(',')
	}
	separator := "($"
	for _, value := range values {
		r.Args = append(r.Args, value)
		r.text.WriteString(separator)
		r.text.WriteString(strconv.Itoa(len(r.Args)))
		separator = ",$"
	}
	r.text.WriteByte(')')
}

// SQL returns the rows as placeholders.
func (r *Rows) SQL() string { return r.text.String() }

// Integers returns the numbers as SQL, for the inside of IN ( ). There must be
// at least one.
func Integers(numbers []int64) string {
	var text []byte
	for _, n := range numbers {
		text = append(strconv.AppendInt(text, n, 10), ',')
	}
	return string(text[:len(text)-1])
}

// Quote returns name as a quoted identifier of standard SQL.
func Quote(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// Text makes s fit a text column of limit characters, whatever it holds.
func Text(s string, limit int) string {
	s = strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
	if len(s) <= limit {
		return s
	}
	if runes := []rune(s); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return s
}

// Texts is [Text] for both wordings.
func Texts(text errs.Setting, longest int) errs.Setting {
	return errs.Setting{Flag: Text(text.Flag, longest), Field: Text(text.Field, longest)}
}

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
