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
	// Opaque says that only the job knows what a record means, so none is pointed out as a comment.
	Opaque bool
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

	// Divisible says that it is the framing of a [DivisibleSyntax], perhaps with a Watch.
	Divisible bool
	// Kind sorts the records that have a watched byte, so that Watch need see only the
	// first of each kind, and none of kind 0.
	Kind func(watched byte, record []byte) WatchKind
}

// A WatchKind is a result of [Framing.Kind].
type WatchKind uint8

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
	return &textReader{File: t.file, info: info, newFraming: newFraming, footer: t.footer, comment: t.comment, comments: t.comments}, nil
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
	// delegation is nil unless workers may read some of the file.
	delegation *delegation
}

// A pass is the state of one reading of a file's records.
type pass struct {
	Framing
	visit Visitor
	// source and notify are for its warnings.
	source fmt.Stringer
	notify notice.Handler

	seen   visited
	footer footer
	// blanks counts the lines that are left out, or under BlankIsNull those since the last record.
	blanks int64
	// afterEnd is the fault of any record that follows End.
	afterEnd error
}

func (r *textReader) Info() Info     { return r.info }
func (r *textReader) Digest() string { return r.Object.Digest }

func (r *textReader) Fork() Reader {
	fork := *r
	fork.File, fork.delegation = r.File.Fork(), nil
	return &fork
}

func (r *textReader) Records(notify notice.Handler, visit Visitor) error {
	p := newPass(r.Object, r.footer, notify, visit)
	p.Framing = r.newFraming()
	if d := r.delegation; d != nil {
		d.notify, d.pass = notify, p
	}
	guessed := r.GuessedWords() != nil
	err := r.scan(p)
	if !guessed && r.GuessedWords() != nil {
		notify(notice.Warnf("%s: %w", r.Object, encodingWarning(r.File)))
	}
	if len(r.comment) == 0 && !p.Opaque {
		p.warn(p.seen.likelyComment(r.info.Header))
	}
	if err != nil {
		return err
	}
	if p.blanks > 0 {
		notify(notice.Infof("%s: empty rows left out: %d", r.Object, p.blanks))
	}
	if r.comments > 0 {
		notify(notice.Infof("%s: comment lines left out: %d", r.Object, r.comments))
	}
	p.tellOfEnd(r.info.Layout, r.Ended())
	return nil
}

func (r *textReader) scan(p *pass) error {
	var record, null Record
	for split := p.withoutComments(r.comment, &r.comments); ; {
		if err := r.Next(split, &record); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch {
		case p.leavesOut(record.Bytes):
			if p.blanks == 0 {
				null.Line = record.Line
			}
			p.blanks += 1 + r.SkipEmptyLines()
			continue
		case p.End != "" && string(record.Bytes) == p.End:
			p.afterEnd, p.BlankIsData, p.BlankIsNull = fmt.Errorf("the record follows the %s on line %d, which ends the data; remove one of them", p.End, record.Line), false, false
			continue
		case p.afterEnd != nil:
			record.Fault = p.afterEnd
		case r.repeatsHeader(record.Bytes):
			record.Fault = errHeaderAgain
		}
		p.inspect(&record, r.Line() > record.Line+1)
		for ; p.BlankIsNull && p.blanks > 0; p.blanks, null.Line = p.blanks-1, null.Line+1 {
			if err := p.visit(&null); err != nil {
				return err
			}
		}
		if p.Rewrite != nil {
			record.Bytes = p.Rewrite(record.Bytes)
		}
		if err := p.visit(&record); err != nil {
			return err
		}
		if d := r.delegation; d != nil && r.Offset() >= d.due {
			if err := d.skipAhead(); err != nil {
				return err
			}
		}
	}
}

// inspect asks each question about a record, until it has had an answer.
func (p *pass) inspect(record *Record, joined bool) {
	if p.Warn != nil && joined && p.warns(record.Line, p.Warn(record.Bytes)) {
		p.Warn = nil
	}
	if p.Watch != nil && bytes.IndexByte(record.Bytes, p.Watched) >= 0 && p.warns(record.Line, p.Watch(record.Bytes)) {
		p.Watch = nil
	}
}

func (p *pass) warns(line int64, problem error) bool {
	p.warn(line, problem)
	return problem != nil
}

var errHeaderAgain = errors.New("the record repeats the header, as where files were joined; load the files themselves, or remove it")

func (r *textReader) repeatsHeader(record []byte) bool {
	const mark = "\ufeff"
	header := r.info.Header
	return r.info.Layout.Width > 1 && len(header) > 0 && len(record) <= len(header)+len(mark) && bytes.Equal(bytes.TrimPrefix(record, []byte(mark)), header)
}

// A footer holds back as many records as held has room for, so that the last ones are
// never visited.
type footer struct {
	held  []Record
	seen  int
	visit Visitor
}

func (f *footer) hold(record *Record) error {
	oldest := &f.held[f.seen%len(f.held)]
	if f.seen++; f.seen > len(f.held) {
		if err := f.visit(oldest); err != nil {
			return err
		}
	}
	*oldest = Record{Bytes: append(oldest.Bytes[:0], record.Bytes...), Line: record.Line, Fault: record.Fault}
	return nil
}

// release visits the held records, once enough others are known to follow them.
func (f *footer) release() error {
	for i := max(f.seen-len(f.held), 0); i < f.seen; i++ {
		if err := f.visit(&f.held[i%len(f.held)]); err != nil {
			return err
		}
	}
	f.seen = 0
	return nil
}

// line is that of the first record that is held, or 0.
func (f *footer) line() int64 {
	if f.seen == 0 {
		return 0
	}
	return f.held[max(f.seen, len(f.held))%len(f.held)].Line
}
