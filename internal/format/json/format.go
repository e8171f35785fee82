// Package json is the format of JSON objects: one on each line, in one array, or
// simply one after another. The array may lie within an object, its envelope. The
// package finds records without parsing them, and takes an object apart without
// losing the digits of its numbers.
package json

import (
	"context"
	"fmt"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/row"
)

// The format's names. With Name, the style of the file is detected.
const (
	Name      = "json"
	LinesName = "jsonl"
)

// Format implements [format.Format] and [format.Writable].
type Format struct{}

// Names implements [format.Format].
func (Format) Names() []string { return []string{Name, LinesName} }

// NewSyntax implements [format.Format].
func (Format) NewSyntax() format.Syntax { return new(syntax) }

// Check has nothing to refuse, as any text may be a path.
func (Format) Check(format.Options) error { return nil }

// Recognizes implements [format.Format].
func (Format) Recognizes(ctx context.Context, file *format.File) (bool, error) {
	if file.Options.Delimiter != "" {
		return false, nil
	}
	text, err := textOf(ctx, file)
	if err != nil {
		return false, err
	}
	_, certain := sniff(text.Sample, text.Whole)
	_, extension := file.Object.Stem()
	return certain || strings.HasSuffix(extension, "json") || extension == ".jsonl", nil
}

// Open implements [format.Format].
func (Format) Open(ctx context.Context, file *format.File) (format.Reader, error) {
	text, err := textOf(ctx, file)
	if err != nil {
		return nil, err
	}
	o := file.Options
	if o.NoHeader || len(o.Columns) > 0 {
		return nil, errs.Errorf("%s: JSON names its own fields; leave out %s and %s", file.Object, errs.NoHeader, errs.Columns)
	}
	style, _ := sniff(text.Sample, text.Whole)
	switch {
	case o.Format == LinesName:
		style = lineStyle
	case style == lineStyle && !text.Whole && textfile.CountLines(text.Sample) == 0 && !isNamedLines(file):
		style = sequenceStyle // the first object may go on below its line
	}
	info, shape := format.Info{Layout: o.Layout(Name, syntax{o.Root, o.Flatten})}, string(style)
	switch {
	case o.Root != "" && text.Whole && len(skipSpace(text.Sample)) == 0:
		return nil, fmt.Errorf("%s is empty, so it has no %s", file.Object, o.Root)
	case o.Root != "":
		shape = "JSON array at " + o.Root
	case style != lineStyle || !isNamedLines(file):
		info.Warnings = envelopeWarnings(text.Sample, text.Whole)
	}
	if info.Facts = text.Facts(shape); o.Flatten || o.Root != "" {
		info.Revision = jobctx.RevisionStyles
	}
	return text.NewReader(info, func() format.Framing { return style.framing(o.Root) })
}

// isNamedLines reports whether the user or the file's name says that each line is a record.
func isNamedLines(file *format.File) bool {
	_, extension := file.Object.Stem()
	return file.Options.Format == LinesName || extension == ".jsonl" || extension == ".ndjson"
}

func textOf(ctx context.Context, file *format.File) (*format.Text, error) {
	text, err := file.Text(ctx)
	if err == nil {
		_, err = text.SkipSepLine()
	}
	return text, err
}

type syntax struct {
	Root    string `json:"root,omitempty"`
	Flatten bool   `json:"flatten,omitempty"`
}

func (syntax) Keyed() bool                              { return true }
func (s syntax) Flattens() bool                         { return s.Flatten }
func (syntax) HeaderFields([]byte) ([]row.Field, error) { return nil, nil }

func (s syntax) NewParser(b *format.Binding) format.Parser {
	p := &parser{KeySelector: format.NewKeySelector(b), wrapper: wrapperOf(s.Root), each: eachMember}
	if p.visit = p.set; s.Flatten {
		p.each = eachLeaf
	}
	return p
}

type parser struct {
	format.KeySelector
	wrapper wrapper
	each    func(object []byte, visit memberVisitor) error
	// visit is set, bound once.
	visit memberVisitor
}

func (p *parser) Parse(record []byte) ([]row.Field, error) { return p.ParseText(record, p.parse) }

func (p *parser) parse(record []byte) ([]row.Field, error) {
	object, err := objectOf(p.wrapper.unwrap(record))
	if err != nil {
		return nil, err
	}
	p.Reset()
	if err := p.each(object, p.visit); err != nil {
		return nil, err
	}
	return p.Selected(), nil
}

func (p *parser) set(key, value []byte) error {
	field, err := row.JSONField(value)
	if hasNUL(field, value) && !p.KeepsNUL() {
		err = format.ErrNUL
	}
	if err != nil {
		return &errs.ColumnError{Column: string(key), Err: err}
	}
	return p.Set(key, field)
}
