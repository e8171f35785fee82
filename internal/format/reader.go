package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/location/textfile"
)

// IsBlank reports whether a record has nothing but spaces and the delimiter, which
// may be empty.
func IsBlank(record []byte, delimiter string) bool {
	const endOfFile = 0x1a // as DOS programs write it
	for len(record) > 0 {
		switch c := record[0]; {
		case len(delimiter) > 0 && c == delimiter[0] && bytes.HasPrefix(record, []byte(delimiter)):
			record = record[len(delimiter):]
		case c == ' ', c == '\t', c == endOfFile:
			record = record[1:]
		default:
			return false
		}
	}
	return true
}

// Framing is how a text format marks its records. Only Split is required.
type Framing struct {
	Split textfile.Split
	// Delimiter may fill a blank record; see [IsBlank].
	Delimiter string
	// BlankIsNull makes an empty record of each blank line that a record follows.
	// Otherwise blank lines are left out.
	BlankIsNull bool
	// BlankIsData keeps blank records as they are, and with BlankIsNull even empty ones.
	BlankIsData bool
	// End, if set, is the line that ends the data.
	End string
	// MidValue, if set, reports whether Split has stopped within a value, where no
	// comment can start.
	MidValue func() bool
	// Rewrite returns what to emit in place of a record.
	Rewrite func(record []byte) []byte
	// Warn is asked about records of several lines, until it returns a warning.
	Warn func(record []byte) error
	// Watch is asked in the same way about records that have the byte Watched.
	Watch   func(record []byte) error
	Watched byte
}

func (f *Framing) leavesOut(record []byte) bool {
	if f.BlankIsData {
		return len(record) == 0 && !f.BlankIsNull
	}
	return IsBlank(record, f.Delimiter)
}

// NewReader names the layout's fields, and returns a reader of the rest of the
// text. It calls newFraming for each pass, as a framing may have state.
func (t *Text) NewReader(info Info, newFraming func() Framing) (Reader, error) {
	if err := info.Layout.NameFields(info.Header); err != nil {
		return nil, fmt.Errorf("%s: %w", t.file.Object, err)
	}
	if t.file.GuessedWords() != nil {
		info.Warnings = append(info.Warnings, encodingWarning(t.file))
	}
	return &textReader{t.file, info, newFraming, t.footer, t.comment, t.comments}, nil
}

// encodingWarning quotes a few words, as nothing else shows whether the guess is right.
func encodingWarning(file *textfile.File) error {
	return errs.Errorf(`it is not UTF-8, so Windows-1252 is assumed, which gives "%s"; if that is wrong, name the encoding, such as %s for Central Europe, and if it is right, %s says so`,
		strings.Join(file.GuessedWords(), `", "`), errs.Encoding.With("windows-1250"), errs.Encoding.With(file.Encoding()))
}

type textReader struct {
	*textfile.File
	info       Info
	newFraming func() Framing
	footer     int
	comment    []byte
	// comments counts those that have been left out.
	comments int64
}

func (r *textReader) Info() Info     { return r.info }
func (r *textReader) Digest() string { return r.Object.Digest }

func (r *textReader) Fork() Reader {
	fork := *r
	fork.File = r.File.Fork()
	return &fork
}

func (r *textReader) Records(notify notice.Handler, visit Visitor) error {
	var footerLine int64
	var seen visited
	warn := func(line int64, problem error) {
		if problem != nil {
			notify(notice.Warnf("%s line %d: %w", r.Object, line, problem))
		}
	}
	if visit = seen.watch(visit); r.footer > 0 {
		visit = withoutLast(r.footer, visit, &footerLine)
	}
	guessed := r.GuessedWords() != nil
	blanks, err := r.scan(r.newFraming(), visit, warn)
	if !guessed && r.GuessedWords() != nil {
		notify(notice.Warnf("%s: %w", r.Object, encodingWarning(r.File)))
	}
	if len(r.comment) == 0 {
		warn(seen.likelyComment(r.info.Header))
	}
	if err != nil {
		return err
	}
	if blanks > 0 {
		notify(notice.Infof("%s: empty rows left out: %d", r.Object, blanks))
	}
	if r.comments > 0 {
		notify(notice.Infof("%s: comment lines left out: %d", r.Object, r.comments))
	}
	if footerLine > 0 {
		notify(notice.Infof("%s: the footer that is left out starts on line %d", r.Object, footerLine))
	}
	if r.Ended() {
		warn(seen.likelyTotals(r.info.Layout, r.footer))
	}
	return nil
}

// scan returns how many blank lines it left out.
func (r *textReader) scan(f Framing, visit Visitor, warn func(line int64, problem error)) (blanks int64, err error) {
	var record, null Record
	var afterEnd error
	// ask returns the question again, until it has had an answer.
	ask := func(question func([]byte) error) func([]byte) error {
		problem := question(record.Bytes)
		if warn(record.Line, problem); problem != nil {
			return nil
		}
		return question
	}
	for split := f.withoutComments(r.comment, &r.comments); ; {
		if err := r.Next(split, &record); errors.Is(err, io.EOF) {
			return blanks, nil
		} else if err != nil {
			return 0, err
		}
		switch {
		case f.leavesOut(record.Bytes):
			if blanks == 0 {
				null.Line = record.Line
			}
			blanks += 1 + r.SkipEmptyLines()
			continue
		case f.End != "" && string(record.Bytes) == f.End:
			afterEnd, f.BlankIsData, f.BlankIsNull = fmt.Errorf("the record follows the %s on line %d, which ends the data; remove one of them", f.End, record.Line), false, false
			continue
		case afterEnd != nil:
			record.Fault = afterEnd
		case r.repeatsHeader(record.Bytes):
			record.Fault = errHeaderAgain
		}
		if f.Warn != nil && r.Line() > record.Line+1 {
			f.Warn = ask(f.Warn)
		}
		if f.Watch != nil && bytes.IndexByte(record.Bytes, f.Watched) >= 0 {
			f.Watch = ask(f.Watch)
		}
		for ; f.BlankIsNull && blanks > 0; blanks, null.Line = blanks-1, null.Line+1 {
			if err := visit(&null); err != nil {
				return 0, err
			}
		}
		if f.Rewrite != nil {
			record.Bytes = f.Rewrite(record.Bytes)
		}
		if err := visit(&record); err != nil {
			return 0, err
		}
	}
}

var errHeaderAgain = errors.New("the record repeats the header, as where files were joined; load the files themselves, or remove it")

func (r *textReader) repeatsHeader(record []byte) bool {
	const mark = "\ufeff"
	header := r.info.Header
	return r.info.Layout.Width > 1 && len(header) > 0 && len(record) <= len(header)+len(mark) && bytes.Equal(bytes.TrimPrefix(record, []byte(mark)), header)
}

// withoutLast holds back count records, so that the last ones are never visited.
// It keeps the line of the first of them in start.
func withoutLast(count int, visit Visitor, start *int64) Visitor {
	held, seen := make([]Record, count), 0
	return func(record *Record) error {
		oldest := &held[seen%count]
		if seen++; seen > count {
			if err := visit(oldest); err != nil {
				return err
			}
		}
		*oldest = Record{Bytes: append(oldest.Bytes[:0], record.Bytes...), Line: record.Line, Fault: record.Fault}
		*start = held[max(seen, count)%count].Line
		return nil
	}
}
