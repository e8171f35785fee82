// Package lines is the format whose records are one or more lines, which a job's own
// functions recognize and parse. It has no name, so it is given as format.Options.Own.
package lines

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/fixed"
	"github.com/tranche/tranche/internal/location/textfile"
)

// Format implements [format.Format]. Its functions are those of source.Lines, and any may
// be nil. Its layout is that of fixed width with no widths: lines that are not parsed.
type Format struct {
	fixed.Format
	Begins, Ends, Skip func(line string) bool
}

// Open implements [format.Format].
func (f Format) Open(ctx context.Context, file *format.File) (format.Reader, error) {
	text, err := file.Text(ctx)
	if err != nil {
		return nil, err
	}
	info := format.Info{Layout: file.Options.Layout(fixed.Name, f.NewSyntax()), Facts: text.Facts("lines")}
	everyLine, err := text.NewReader(info, func() format.Framing {
		return format.Framing{Split: textfile.Lines, BlankIsData: true, BlankIsNull: true, Opaque: true}
	})
	return reader{everyLine, f, file.Object}, err
}

// Split returns the lines of a record that are not skipped, and the number of each in
// the record, from 1. A record keeps the others only so that these numbers are true.
func (f Format) Split(record []byte) (lines []string, numbers []int) {
	for i, line := range strings.Split(string(record), "\n") {
		if !holds(f.Skip, line) {
			lines, numbers = append(lines, line), append(numbers, i+1)
		}
	}
	return lines, numbers
}

func holds(test func(string) bool, line string) bool { return test != nil && test(line) }

// A reader joins the lines of another into records.
type reader struct {
	format.Reader
	format Format
	source fmt.Stringer
}

func (r reader) Fork() format.Reader { return reader{r.Reader.Fork(), r.format, r.source} }

func (reader) Delegate(context.Context, format.Workers) {}

func (r reader) Records(notify notice.Handler, visit format.Visitor) error {
	j := &joiner{Format: r.format, source: r.source, visit: visit}
	if err := r.Reader.Records(notify, j.add); err != nil {
		return err
	}
	if err := j.interrupt(errors.New("the file ends")); err != nil {
		return err
	}
	if j.skipped > 0 {
		notify(notice.Infof("%s: lines skipped: %d", r.source, j.skipped))
	}
	if j.unended > 0 {
		notify(notice.Warnf("%s line %d: the file ends without a line end, so its last record may be cut short", r.source, j.unended))
	}
	if !j.found {
		notify(notice.Warnf("%s has no records", r.source))
	}
	return nil
}

type joiner struct {
	Format
	source fmt.Stringer
	visit  format.Visitor

	// open is the record so far, or has no Line. Only blank and skipped lines follow its
	// first length bytes.
	open   format.Record
	length int

	found   bool
	skipped int64
	// unended is the file's last line, if nothing shows that it is whole.
	unended int64
}

// The ledger stores these as text, by which [IsFragment] knows them.
var (
	errNoBeginning = errors.New("the record lacks its first line: this is not one that begins a record")
	errNoEnd       = errors.New("the record lacks its last line: the file ends before one")
)

// IsFragment reports whether a record that was rejected for that reason might make a whole
// one with a reject of another kind, if they were saved side by side.
func IsFragment(reason string) bool {
	return strings.Contains(reason, errNoBeginning.Error()) || strings.Contains(reason, errNoEnd.Error())
}

func (j *joiner) add(line *format.Record) error {
	text := string(line.Bytes)
	if holds(j.Skip, text) {
		j.skipped++
		return j.extend(line)
	}
	begins, ends := holds(j.Begins, text), holds(j.Ends, text)
	if format.IsBlank(line.Bytes, "") && !begins && (!ends || j.open.Line == 0) {
		return j.extend(line)
	}
	if begins && j.open.Line > 0 {
		if err := j.interrupt(fmt.Errorf("the next begins on line %d", line.Line)); err != nil {
			return err
		}
	}
	if line.Unended && j.Ends == nil {
		j.unended = line.Line
	}
	if j.open.Line == 0 {
		j.open = format.Record{Bytes: append(j.open.Bytes[:0], line.Bytes...), Line: line.Line}
		if j.Begins != nil && !begins {
			j.open.Fault = errNoBeginning
		}
	} else if err := j.extend(line); err != nil {
		return err
	}
	if j.length = len(j.open.Bytes); line.Fault != nil && j.open.Fault == nil {
		j.open.Fault = Within(int(line.Line-j.open.Line)+1, line.Fault)
	}
	if ends || j.Begins == nil && j.Ends == nil {
		return j.emit()
	}
	return nil
}

// extend adds a line to the open record, if there is one.
func (j *joiner) extend(line *format.Record) error {
	switch {
	case j.open.Line == 0:
	case len(j.open.Bytes)+len(line.Bytes) >= textfile.MaxRecord:
		return fmt.Errorf("%s line %d: the record has no end within the limit of %d MiB, which it reaches on line %d; fix the file, or the reader's Begins or Ends",
			j.source, j.open.Line, textfile.MaxRecord>>20, line.Line)
	default:
		j.open.Bytes = append(append(j.open.Bytes, '\n'), line.Bytes...)
	}
	return nil
}

// interrupt emits any open record, which is a bad one if it should have had a last line.
func (j *joiner) interrupt(by error) error {
	switch {
	case j.open.Line == 0:
		return nil
	case j.Begins == nil: // so nothing shows where the next would start
		j.open.Fault = errNoEnd
	case j.Ends != nil && j.open.Fault == nil:
		j.open.Fault = fmt.Errorf("the record is cut short: %w before a line has ended it", by)
	}
	return j.emit()
}

func (j *joiner) emit() error {
	record := j.open
	record.Bytes, j.open.Line = record.Bytes[:j.length], 0
	if format.IsBlank(record.Bytes, "\n") { // Begins may hold for a blank line
		return nil
	}
	j.found = true
	return j.visit(&record)
}

// Within says that err is about a record's line of that number, from 1. A message names
// the first one anyway.
func Within(number int, err error) error {
	if number == 1 {
		return err
	}
	return fmt.Errorf("line %d of the record: %w", number, err)
}
