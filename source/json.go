package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/structfile"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	jsonformat "github.com/tranche/tranche/internal/format/json"
)

// JSON reads JSON Lines, or the elements of one array of any length, into T as
// [json.Unmarshal] does. Compression and encoding are detected.
type JSON[T any] struct {
	// Path is a file, a glob or "-" for standard input, or several of them, one
	// on each line. Required.
	Path string
	// Lines says that each line is a record, even if the first starts an array.
	Lines bool
	// Encoding is as in [CSV].
	Encoding string
	// Comment starts the lines that are left out.
	Comment string
	// Root is the path of the array that holds the records, in a file of one or more
	// objects around them: "items" or "data.items". A dot within a key is written `\.`.
	Root string
	// Flatten gives T the members of nested objects under names like actor_login.
	Flatten bool
}

// Read implements [chunk.Reader].
func (j JSON[T]) Read(ctx context.Context, feed *chunk.Feed[T]) error {
	options := format.Options{Path: j.Path, Format: jsonformat.Name, Encoding: j.Encoding, Comment: j.Comment, Root: j.Root}
	if j.Lines {
		options.Format = jsonformat.LinesName
	}
	return structfile.Feed(ctx, options, feed, nil)
}

// Decode implements [chunk.Decoder].
func (j JSON[T]) Decode(context.Context, chunk.Header) (func(raw []byte) (T, error), error) {
	unwrap := jsonformat.Unwrapper(j.Root)
	return func(raw []byte) (item T, err error) {
		raw = unwrap(raw)
		// Unmarshal would quietly put U+FFFD for the one, and a zero T for the other.
		if !utf8.Valid(raw) {
			return item, errs.WithFieldNames(format.CheckText(raw))
		}
		if string(raw) == "null" {
			return item, errors.New("the record is null")
		}
		if j.Flatten {
			if raw, err = jsonformat.Flatten(raw); err != nil {
				return item, errs.WithFieldNames(err)
			}
		}
		err = json.Unmarshal(raw, &item)
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			err = &errs.ColumnError{Column: mismatch.Field, Err: fmt.Errorf("a JSON %s does not fit %s", mismatch.Value, mismatch.Type)}
		}
		return item, err
	}, nil
}
