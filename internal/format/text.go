package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs"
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
	// comment starts the lines that are left out, and comments counts those passed.
	comment  []byte
	comments int64
	// sep is the delimiter that the file's first line names, and atSep says that this
	// line is unread.
	sep   byte
	atSep bool
}

// Text opens the file as text, past the lines that the options skip and any comments
// that follow them. Later calls return the same one.
func (f *File) Text(ctx context.Context) (*Text, error) {
	if f.text != nil {
		return f.text, nil
	}
	file, err := textfile.Open(ctx, f.Object, f.Options.Encoding)
	if err != nil {
		return nil, err
	}
	file.OnRead = f.OnRead
	t := &Text{file: file, footer: f.Options.SkipFooter, comment: []byte(f.Options.Comment)}
	f.text = t
	if t.Sample, t.Whole, err = file.Sample(); err != nil {
		return nil, err
	}
	if err := t.CheckMark(f.Options.Comment); err != nil {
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

// skipAndSample skips some lines, and the comments that follow them.
func (t *Text) skipAndSample(lines int) (err error) {
	for lines = cmp.Or(lines, t.commentsAhead()); lines > 0 && err == nil; lines = t.commentsAhead() {
		t.atSep = false
		if err = t.skip(lines); err == nil {
			t.Sample, t.Whole, err = t.file.Sample()
		}
	}
	return err
}

// commentsAhead returns how many lines the comments at the start of the sample take.
func (t *Text) commentsAhead() int {
	comments := LeadingComments(t.Sample, t.comment)
	if len(comments) == 0 {
		return 0
	}
	return comments[len(comments)-1].LinesAbove + 1
}

func (t *Text) skip(lines int) error {
	var record Record
	for range lines {
		if err := t.file.Next(textfile.Lines, &record); errors.Is(err, io.EOF) {
			return fmt.Errorf("%s has fewer than the %d lines that are to be skipped", t.file.Object, lines)
		} else if err != nil {
			return err
		}
		if len(t.comment) > 0 && bytes.HasPrefix(record.Bytes, t.comment) {
			t.comments++
		}
	}
	return nil
}

// Line is the number of the next line.
func (t *Text) Line() int64 { return t.file.Line() }

// CheckMark refuses a delimiter or the like that could not be found: where the encoding
// is a guess, records are cut before they are decoded.
func (t *Text) CheckMark(mark string) error {
	if t.file.GuessedWords() == nil || utf8.RuneCountInString(mark) == len(mark) {
		return nil
	}
	return errs.Errorf("%s is not in UTF-8, so finding %q needs its encoding, such as %s", t.file.Object, mark, errs.Encoding.With(t.file.Encoding()))
}

// ErrNoHeader is the error of a file that should have a header and has no rows.
var ErrNoHeader = errors.New("the file is empty, without even a header")

// ReadHeader skips some lines, and returns the first record that is not blank.
func (t *Text) ReadHeader(skip int, framing Framing) (header Record, err error) {
	if err := t.skip(skip); err != nil {
		return header, err
	}
	for split := framing.withoutComments(t.comment, &t.comments); IsBlank(header.Bytes, framing.Delimiter); {
		if err := t.file.Next(split, &header); errors.Is(err, io.EOF) {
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
