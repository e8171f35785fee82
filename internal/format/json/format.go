// Package json is the format of JSON objects: one on each line, in one array, or
// simply one after another. It finds records without parsing them, and takes an
// object apart without losing the digits of its numbers.
package json

import (
	"context"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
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

// Check has nothing to refuse, as JSON has no options of its own.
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
	_, certain := sniff(text.Sample)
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
	style, _ := sniff(text.Sample)
	if o.Format == LinesName {
		style = lineStyle
	}
	return text.NewReader(format.Info{Layout: o.Layout(Name, syntax{}), Facts: text.Facts(string(style))}, style.framing)
}

func textOf(ctx context.Context, file *format.File) (*format.Text, error) {
	text, err := file.Text(ctx)
	if err == nil {
		_, err = text.SkipSepLine()
	}
	return text, err
}

type syntax struct{}

func (syntax) Keyed() bool                              { return true }
func (syntax) HeaderFields([]byte) ([]row.Field, error) { return nil, nil }

func (syntax) NewParser(b *format.Binding) format.Parser { return &parser{format.NewKeySelector(b)} }

type parser struct{ format.KeySelector }

func (p *parser) Parse(record []byte) ([]row.Field, error) { return p.ParseText(record, p.parse) }

func (p *parser) parse(record []byte) ([]row.Field, error) {
	p.Reset()
	if err := eachMember(record, p.Set); err != nil {
		return nil, err
	}
	return p.Selected(), nil
}
