package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/tranche/tranche/internal/location/textfile"
)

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
