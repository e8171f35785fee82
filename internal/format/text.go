package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/location/textfile"
)

// Text is a file that is open as text, before its first record.
type Text struct {
	// Sample is the start of what is unread, as the last skip left it. Whole says
	// that it is all of it.
	Sample []byte
	Whole  bool

	file   *textfile.File
	footer int
	// sep is the delimiter that the file's first line names, and atSep says that this
	// line is unread.
	sep   byte
	atSep bool
}

// Text opens the file as text, past the lines that the options skip. Later calls
// return the same one.
func (f *File) Text(ctx context.Context) (*Text, error) {
	if f.text != nil {
		return f.text, nil
	}
	file, err := textfile.Open(ctx, f.Object, f.Options.Encoding)
	if err != nil {
		return nil, err
	}
	file.OnRead = f.OnRead
	t := &Text{file: file, footer: f.Options.SkipFooter}
	f.text = t
	if t.Sample, t.Whole, err = file.Sample(); err != nil {
		return nil, err
	}
	t.sep = sepOf(t.Sample[:textfile.LineEnd(t.Sample)])
	t.atSep = t.sep != 0
	return t, t.skipAndSample(f.Options.SkipLines)
}

// SkipSepLine skips a first line like sep=; which programs write for Excel, and
// returns its delimiter, or 0 if there is none. It may be called again.
func (t *Text) SkipSepLine() (delimiter byte, err error) {
	if t.atSep {
		err = t.skipAndSample(1)
	}
	return t.sep, err
}

func sepOf(line []byte) byte {
	line = bytes.TrimPrefix(line, []byte{'"'})
	if len(line) < len("sep=;") || !bytes.EqualFold(line[:4], []byte("sep=")) {
		return 0
	}
	delimiter, rest := line[4], line[5:]
	if delimiter >= utf8.RuneSelf || delimiter == '"' || len(bytes.Trim(rest, `",;`+string(rune(delimiter)))) > 0 {
		return 0
	}
	return delimiter
}

func (t *Text) skipAndSample(lines int) (err error) {
	if lines == 0 {
		return nil
	}
	t.atSep = false
	if err = t.skip(lines); err == nil {
		t.Sample, t.Whole, err = t.file.Sample()
	}
	return err
}

func (t *Text) skip(lines int) error {
	var record Record
	for range lines {
		if err := t.file.Next(textfile.Lines, &record); errors.Is(err, io.EOF) {
			return fmt.Errorf("%s has fewer than the %d lines that are to be skipped", t.file.Object, lines)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Line is the number of the next line.
func (t *Text) Line() int64 { return t.file.Line() }

// ErrNoHeader is the error of a file that should have a header and has no rows.
var ErrNoHeader = errors.New("the file is empty, without even a header")

// ReadHeader skips some lines, and returns the first record that is not blank.
func (t *Text) ReadHeader(skip int, framing Framing) (header Record, err error) {
	if err := t.skip(skip); err != nil {
		return header, err
	}
	for IsBlank(header.Bytes, framing.Delimiter) {
		if err := t.file.Next(framing.Split, &header); errors.Is(err, io.EOF) {
			return header, fmt.Errorf("%s: %w", t.file.Object, ErrNoHeader)
		} else if err != nil {
			return header, err
		}
	}
	if header.Fault != nil {
		return header, fmt.Errorf("%s line %d: %w", t.file.Object, header.Line, header.Fault)
	}
	header.Bytes = bytes.Clone(header.Bytes)
	return header, nil
}

// Facts returns a format's own facts, followed by the encoding and compression.
func (t *Text) Facts(facts ...string) []string {
	facts = append(facts, cmp.Or(t.file.Encoding(), "utf-8"))
	if t.file.Compression != "" {
		facts = append(facts, t.file.Compression)
	}
	return facts
}

// IsBlank reports whether a record has nothing but spaces and the delimiter, if
// that is not 0.
func IsBlank(record []byte, delimiter byte) bool {
	const endOfFile = 0x1a // as DOS programs write it
	delimiter = cmp.Or(delimiter, ' ')
	for _, c := range record {
		if c != delimiter && c != ' ' && c != '\t' && c != endOfFile {
			return false
		}
	}
	return true
}

// Framing is how a text format marks its records. Only Split is required.
type Framing struct {
	Split textfile.Split
	// Delimiter may fill a blank record; see [IsBlank].
	Delimiter byte
	// BlankIsNull makes an empty record of each blank line that a record follows.
	// Otherwise blank lines are left out.
	BlankIsNull bool
	// Rewrite returns what to emit in place of a record.
	Rewrite func(record []byte) []byte
	// Warn is asked about records of several lines, until it returns a warning.
	Warn func(record []byte) string
}

// NewReader names the layout's fields, and returns a reader of the rest of the
// text. It calls newFraming for each pass, as a framing may have state.
func (t *Text) NewReader(info Info, newFraming func() Framing) (Reader, error) {
	if err := info.Layout.NameFields(info.Header); err != nil {
		return nil, fmt.Errorf("%s: %w", t.file.Object, err)
	}
	return &textReader{t.file, info, newFraming, t.footer}, nil
}

type textReader struct {
	*textfile.File
	info       Info
	newFraming func() Framing
	footer     int
}

func (r *textReader) Info() Info     { return r.info }
func (r *textReader) Digest() string { return r.Object.Digest }

func (r *textReader) Fork() Reader {
	return &textReader{r.File.Fork(), r.info, r.newFraming, r.footer}
}

func (r *textReader) Records(log *slog.Logger, visit Visitor) error {
	var footerLine int64
	if r.footer > 0 {
		visit = withoutLast(r.footer, visit, &footerLine)
	}
	encoding := r.Encoding()
	blanks, warning, err := r.scan(r.newFraming(), visit)
	if found := r.Encoding(); found != encoding && found != "utf-8" {
		log.Info(fmt.Sprintf("%s turned out to be in %s", r.Object, found))
	}
	if err != nil {
		return err
	}
	if blanks > 0 {
		log.Info(fmt.Sprintf("%s: empty rows left out: %d", r.Object, blanks))
	}
	if footerLine > 0 {
		log.Info(fmt.Sprintf("%s: the footer that is left out starts on line %d", r.Object, footerLine))
	}
	if warning != "" {
		log.Warn(warning)
	}
	return nil
}

// scan returns how many blank lines it left out, and the framing's first warning.
func (r *textReader) scan(f Framing, visit Visitor) (blanks int64, warning string, err error) {
	var record, null Record
	for {
		if err := r.Next(f.Split, &record); errors.Is(err, io.EOF) {
			return blanks, warning, nil
		} else if err != nil {
			return 0, "", err
		}
		if IsBlank(record.Bytes, f.Delimiter) {
			blanks += 1 + r.SkipEmptyLines()
			continue
		}
		if r.repeatsHeader(record.Bytes) {
			record.Fault = errHeaderAgain
		}
		if r.Line() > record.Line+1 && f.Warn != nil && warning == "" {
			if problem := f.Warn(record.Bytes); problem != "" {
				warning = fmt.Sprintf("%s line %d: %s", r.Object, record.Line, problem)
			}
		}
		for ; f.BlankIsNull && blanks > 0; blanks-- {
			null.Line = record.Line - blanks
			if err := visit(&null); err != nil {
				return 0, "", err
			}
		}
		if f.Rewrite != nil {
			record.Bytes = f.Rewrite(record.Bytes)
		}
		if err := visit(&record); err != nil {
			return 0, "", err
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
