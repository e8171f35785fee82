package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
)

// openFile is a file that is being looked ahead at.
type openFile struct {
	format.Reader
	source string
	// index is its place among the input's files.
	index    int
	foreseen *warnings
}

// errStop ends a look ahead early, and is no failure.
var errStop = errors.New("enough has been seen")

// lookAhead visits what can be seen of the input without using it up: files, and
// the start of a first pipe. It may run while the input is being fed.
func (in *Input) lookAhead(ctx context.Context, visit func(openFile) error) error {
	return in.lookAt(ctx, location.Object.ForLookAhead, visit)
}

// lookAt is lookAhead at what choose returns for each file.
func (in *Input) lookAt(ctx context.Context, choose func(location.Object) location.Object, visit func(openFile) error) (err error) {
	for i := range location.InTurn(ctx, in.objects, location.ToSample) {
		var reader format.Reader
		object := &in.objects[i]
		source := object.Label
		switch {
		case object.Pipe && i > 0:
			continue
		case object.Pipe:
			reader = in.pipeStart.Fork()
		default:
			sample := choose(*object)
			source = sample.Label
			if reader, err = in.open(ctx, sample, in.first.Info().Shape); err != nil {
				return err
			}
		}
		if i > 0 {
			warnOf(source, reader.Info(), in.foreseen.add)
		}
		err = visit(openFile{reader, source, i, &in.foreseen})
		if reader.Close(); errors.Is(err, errStop) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// records logs nothing, since Feed will.
func (f openFile) records(visit format.Visitor) error {
	return f.Records(f.foreseen.add, visit)
}

func (f openFile) bind(selection format.Selection) (*format.Binding, error) {
	binding, err := f.Info().Layout.Bind(selection)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.source, err)
	}
	return binding, nil
}

// A FieldVisitor is given a record's fields, or why it is bad. It returns false to stop.
type FieldVisitor func(at infer.Position, fields []row.Field, fault error) bool

func (f openFile) parse(selection format.Selection, visit FieldVisitor) error {
	binding, err := f.bind(selection)
	if err != nil {
		return err
	}
	parser, semicolons := binding.NewParser(), f.Info().LikelyDecimalComma
	return f.records(func(record *format.Record) error {
		fields, err := []row.Field(nil), record.Fault
		if err == nil {
			fields, err = parser.Parse(record.Bytes)
		}
		if !visit(infer.Position{Source: f.source, Line: record.Line, Semicolons: semicolons}, fields, err) {
			return errStop
		}
		return nil
	})
}

// Check binds the selection to every file that can be looked at.
func (in *Input) Check(ctx context.Context, selection format.Selection) error {
	return in.lookAhead(ctx, func(f openFile) error {
		_, err := f.bind(selection)
		return err
	})
}

// Headers returns the names of each file that can be looked at, leaving out those that
// repeat the last file's.
func (in *Input) Headers(ctx context.Context) (headers [][]row.Name, err error) {
	err = in.lookAhead(ctx, func(f openFile) error {
		if names := f.Info().Layout.Names; len(headers) == 0 || !slices.Equal(names, headers[len(headers)-1]) {
			headers = append(headers, names)
		}
		return nil
	})
	return headers, err
}

// Sample visits the first records, or some that say as much about the fields, until visit returns false.
func (in *Input) Sample(ctx context.Context, selection format.Selection, visit FieldVisitor) error {
	return in.lookAhead(ctx, func(f openFile) error { return f.parse(selection, visit) })
}

// Preview is Sample with the very records that would be fed.
func (in *Input) Preview(ctx context.Context, selection format.Selection, visit FieldVisitor) error {
	itself := func(object location.Object) location.Object { return object }
	return in.lookAt(ctx, itself, func(f openFile) error { return f.parse(selection, visit) })
}

// FirstRecords returns, for each file, the hashes of up to count of its first
// records. A pipe that is not the first file cannot be looked at.
func (in *Input) FirstRecords(ctx context.Context, count int) ([][]uint64, error) {
	all := make([][]uint64, len(in.objects))
	return all, in.lookAhead(ctx, func(f openFile) error {
		hashes := &all[f.index]
		err := f.records(func(record *format.Record) error {
			if *hashes = append(*hashes, hashWords(record.Bytes)); len(*hashes) == count {
				return errStop
			}
			return nil
		})
		if errors.Is(err, errStop) {
			return nil // go on to the next file
		}
		return err
	})
}

// hashWords leaves out quotes, delimiters and spaces, which a spreadsheet may
// change when it saves a file. Its results are stored.
func hashWords(record []byte) uint64 {
	words := bytes.FieldsFunc(record, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	return xxh3.Hash(bytes.Join(words, []byte{' '}))
}
