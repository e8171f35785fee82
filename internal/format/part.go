package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/format/json"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/fake"
)

// part is one open file, past its header.
type part struct {
	file   *location.File
	layout Layout
	header chunk.Header
	shape  csv.Shape
	style  json.Style
	footer int
	// index is its place among the input's files, while it is looked ahead at.
	index int
	// titleLines counts the lines above the header that detection passed over.
	titleLines int
}

// openPart reads up to the first record. It tries known, if not nil, before it
// detects anything.
func (o Options) openPart(ctx context.Context, path location.Path, known *csv.Shape) (*part, error) {
	file, err := location.Open(ctx, path, o.Encoding)
	if err != nil {
		return nil, err
	}
	file.OnRead = jobctx.From(ctx).Reading.Advance
	if fake.Is(path.Name) {
		o = Options{Columns: o.Columns}
	}
	p := &part{file: file, footer: o.SkipFooter, header: chunk.Header{Source: path.String()}}
	p.layout = Layout{Columns: o.Columns, NoHeader: o.NoHeader, PadRows: o.PadRows, Trim: o.Trim}
	if err = p.begin(o, known); err != nil {
		file.Close()
		return nil, err
	}
	return p, nil
}

func (p *part) begin(o Options, known *csv.Shape) error {
	hints := csv.Hints{NoHeader: o.NoHeader, NoQuotes: o.NoQuotes, NoTitles: o.NoTitles || o.SkipLines > 0}
	sample, announced, err := p.sample(o)
	if err != nil {
		return err
	}
	given, _ := csv.ParseDelimiter(o.Delimiter)
	if hints.Delimiter = cmp.Or(given, announced); o.Format == TSV {
		hints.Delimiter = cmp.Or(given, '\t')
	}
	switch p.layout.Format, p.style = o.format(p.file.Path.Name, sample.Text); p.layout.Format {
	case JSON:
		if o.NoHeader || len(o.Columns) > 0 {
			err = errs.Errorf("JSON names its own fields; leave out %s and %s", errs.NoHeader, errs.Columns)
		}
	case Fixed:
		p.layout.Widths, p.layout.Width, p.layout.RowWidth = o.Widths, len(o.Widths), len(o.Widths)
	default:
		err = p.detect(sample, hints, known)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", p.file.Path, err)
	}
	return p.readHeader()
}

// sample passes the lines that are to be skipped, and a line like sep=; whose
// delimiter it returns.
func (p *part) sample(o Options) (sample csv.Sample, announced byte, err error) {
	if sample.Text, sample.Whole, err = p.file.Sample(); err != nil {
		return sample, 0, err
	}
	skip := o.SkipLines
	if announced = announcedDelimiter(sample.Text); announced != 0 && len(o.Widths) == 0 && o.Format != Fixed {
		skip = max(skip, 1)
	}
	if skip > 0 {
		if err = p.skipLines(skip); err == nil {
			sample.Text, sample.Whole, err = p.file.Sample()
		}
	}
	sample.Footer, sample.Line = o.SkipFooter, p.file.Line()
	return sample, announced, err
}

func announcedDelimiter(text []byte) byte {
	line := bytes.TrimPrefix(text[:location.LineEnd(text)], []byte{'"'})
	if len(line) < len("sep=;") || !bytes.EqualFold(line[:4], []byte("sep=")) || len(bytes.Trim(line[5:], `",;`+string(line[4:5]))) > 0 {
		return 0
	}
	delimiter, _ := csv.ParseDelimiter(string(line[4:5]))
	return delimiter
}

func (p *part) skipLines(count int) error {
	var record location.Record
	for range count {
		if err := p.file.Next(location.Lines, &record); errors.Is(err, io.EOF) {
			return fmt.Errorf("%s has fewer than the %d lines that are to be skipped", p.file.Path, count)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// format goes by the options, then the content, then the file's name.
func (o Options) format(name string, text []byte) (Format, json.Style) {
	style, certain := json.Sniff(text)
	_, extension := Stem(name)
	switch {
	case o.Format == Fixed, len(o.Widths) > 0:
		return Fixed, ""
	case o.Format == JSONL:
		return JSON, json.Lines
	case o.Format == JSON, o.Format == "" && o.Delimiter == "" && (certain || strings.HasSuffix(extension, "json") || extension == ".jsonl"):
		return JSON, style
	}
	return CSV, ""
}

func (p *part) detect(sample csv.Sample, hints csv.Hints, known *csv.Shape) (err error) {
	l, fits := &p.layout, false
	if known != nil && (hints.Delimiter == 0 || hints.Delimiter == known.Delimiter) {
		p.shape, fits = csv.Refit(sample, *known)
	}
	if !fits {
		p.shape, err = csv.Detect(sample, hints)
	}
	s := &p.shape
	switch {
	case errors.Is(err, csv.ErrEmpty) && l.NoHeader:
		s.Delimiter, s.Width, s.RowWidth = ',', len(l.Columns), len(l.Columns)
	case errors.Is(err, csv.ErrEmpty):
		return errors.New("the file is empty, without even a header")
	case err != nil:
		return err
	case len(l.Columns) > 0 && l.NoHeader && l.PadRows && s.Width < len(l.Columns):
		s.Width, s.RowWidth = len(l.Columns), len(l.Columns)
	case len(l.Columns) > 0 && len(l.Columns) != s.Width && len(l.Columns) != s.RowWidth:
		return fmt.Errorf("its rows have %d fields, but %d columns are named", s.Width, len(l.Columns))
	case !fits && !l.PadRows && s.Short > 1 && s.Short*2 > s.Rows:
		return errs.Errorf("%d of its first %d rows have fewer than the header's %d fields; add %s to take missing last fields as NULL, or %s if that is no header",
			s.Short, s.Rows, s.Width, errs.PadRows, errs.SkipLines)
	}
	l.Dialect, l.Width, l.RowWidth = s.Dialect, s.Width, s.RowWidth
	return nil
}

func (p *part) readHeader() error {
	if p.layout.Format != JSON && !p.layout.NoHeader {
		if err := p.skipLines(p.shape.Lines); err != nil {
			return err
		}
		var record location.Record
		for split := p.split(); p.isBlank(record.Bytes); {
			if err := p.file.Next(split, &record); errors.Is(err, io.EOF) {
				return fmt.Errorf("%s: the file is empty, without even a header", p.file.Path)
			} else if err != nil {
				return err
			}
		}
		if record.Fault != nil {
			return fmt.Errorf("%s line %d: %w", p.file.Path, record.Line, record.Fault)
		}
		if p.header.Bytes = bytes.Clone(record.Bytes); p.shape.Titles > 0 {
			p.titleLines = int(record.Line - 1)
		}
	}
	if err := p.layout.name(p.header.Bytes); err != nil {
		return fmt.Errorf("%s: %w", p.file.Path, err)
	}
	return nil
}

func (p *part) split() location.Split {
	if p.layout.Format == CSV {
		return p.layout.Split
	}
	return p.style.Split()
}

func (p *part) isBlank(record []byte) bool {
	if p.layout.Format == CSV {
		return p.layout.IsBlank(record)
	}
	return csv.Dialect{Delimiter: ' '}.IsBlank(record)
}

// describe says what was detected.
func (p *part) describe() string {
	var facts []string
	switch l := p.layout; {
	case l.Format == JSON:
		facts = append(facts, string(p.style))
	case l.Format == Fixed:
		facts = append(facts, "fixed width")
	case l.Delimiter == csv.None:
		facts = append(facts, "CSV", "one column")
	default:
		facts = append(facts, "CSV", "delimiter "+l.String(), fmt.Sprintf("%d fields", l.Width))
	}
	if p.layout.Padded {
		facts = append(facts, "spaces after delimiters")
	}
	facts = append(facts, cmp.Or(p.file.Encoding(), "utf-8"))
	if p.file.Compression != "" {
		facts = append(facts, p.file.Compression)
	}
	if p.titleLines > 0 {
		facts = append(facts, fmt.Sprintf("header on line %d, below a title", p.titleLines+1))
	}
	return fmt.Sprintf("%s: %s", p.file.Path, strings.Join(facts, ", "))
}
