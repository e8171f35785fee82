package source

import (
	"context"
	"errors"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/structfile"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/fixed"
	"github.com/tranche/tranche/internal/format/lines"
)

// Lines reads text files with a parser of your own. Each line is a record, unless
// Begins or Ends joins several into one. Compression and encoding are detected, and
// blank lines between records are left out.
//
// A record lies within one file, and is known by the number of its first line. One
// that has no end within 64 MiB fails the job.
//
// Begins, Ends and Skip must judge a line by its text alone, which may be empty. They
// cannot count lines: a restart reads again, and workers too call Skip.
type Lines[T any] struct {
	// Path is as in [CSV]. Required.
	Path string
	// Encoding is as in [CSV].
	Encoding string

	// Parse makes an item of a record's lines, on a worker. It gets at least one, in
	// UTF-8 and without line ends. An error rejects the record; see [AtLine]. Required.
	Parse func(lines []string) (T, error)

	// Begins reports whether a line is a record's first. Lines that come without
	// one are a bad record.
	Begins func(line string) bool
	// Ends reports whether a line is a record's last. A record is bad if the next
	// begins or the file ends before that. Without Ends, only Parse can tell that a
	// record is cut short.
	Ends func(line string) bool
	// Skip reports whether a line is left out, wherever it is: a file's header or
	// trailer, or a comment. It is asked first.
	Skip func(line string) bool
}

// AtLine is for the Parse function of [Lines], to say that err is about lines[i]. The
// message then has that line's number in the record. It returns nil if err is nil.
func AtLine(i int, err error) error {
	if err == nil {
		return nil
	}
	return &lineError{err, i}
}

type lineError struct {
	error
	index int
}

func (e *lineError) Unwrap() error { return e.error }

var errNoParse = errs.Usage(errors.New("source.Lines: Parse is required"))

func (l Lines[T]) format() lines.Format {
	return lines.Format{Begins: l.Begins, Ends: l.Ends, Skip: l.Skip}
}

// Read implements [chunk.Reader].
func (l Lines[T]) Read(ctx context.Context, feed *chunk.Feed[T]) error {
	if l.Parse == nil {
		return errNoParse
	}
	options := format.Options{Path: l.Path, Format: fixed.Name, Own: l.format(), NoHeader: true, Encoding: l.Encoding}
	return structfile.Feed(ctx, options, feed, nil)
}

// Decode implements [chunk.Decoder].
func (l Lines[T]) Decode(context.Context, chunk.Header) (func(raw []byte) (T, error), error) {
	if l.Parse == nil {
		return nil, errNoParse
	}
	return l.parse, nil
}

func (l Lines[T]) parse(raw []byte) (item T, err error) {
	texts, numbers := l.format().Split(raw)
	if len(texts) == 0 {
		return item, errors.New("this worker's Skip leaves out all of the record, and the manager's does not; change the job's Version when Skip changes")
	}
	for i, text := range texts {
		if err := format.CheckText([]byte(text)); err != nil {
			return item, lines.Within(numbers[i], errs.WithFieldNames(err))
		}
	}
	item, err = l.Parse(texts)
	if at, ok := errors.AsType[*lineError](err); ok && 0 <= at.index && at.index < len(numbers) {
		err = lines.Within(numbers[at.index], err)
	}
	return item, err
}
