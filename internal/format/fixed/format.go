// Package fixed is the format of lines whose fields have fixed widths, counted in
// characters. Without widths its lines are found but not parsed, for a reader that
// takes them apart itself with a [Span].
package fixed

import (
	"context"
	"errors"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/textfile"
)

// Name is the format's name.
const Name = "fixed"

// Format implements [format.Format].
type Format struct{}

// Names implements [format.Format].
func (Format) Names() []string { return []string{Name} }

// NewSyntax implements [format.Format].
func (Format) NewSyntax() format.Syntax { return new(syntax) }

// Check implements [format.Format].
func (Format) Check(o format.Options) error {
	switch {
	case len(o.Widths) == 0:
	case o.Format != "" && o.Format != Name || o.Delimiter != "":
		return errors.New("--widths is for --format fixed, which has no delimiter")
	case slices.Min(o.Widths) < 1:
		return errors.New("each of --widths must be 1 or more")
	case len(o.Columns) > 0 && len(o.Widths) != len(o.Columns):
		return errs.Errorf("--widths has %d fields, but %s names %d", len(o.Widths), errs.Columns, len(o.Columns))
	}
	return nil
}

// Recognizes goes by the options alone, since widths cannot be guessed.
func (Format) Recognizes(_ context.Context, file *format.File) (bool, error) {
	return len(file.Options.Widths) > 0, nil
}

// Open implements [format.Format].
func (Format) Open(ctx context.Context, file *format.File) (format.Reader, error) {
	text, err := file.Text(ctx)
	if err != nil {
		return nil, err
	}
	layout, widths := file.Options.Layout(Name, syntax{file.Options.Widths}), len(file.Options.Widths)
	layout.Width, layout.RowWidth = widths, widths
	var header format.Record
	if !layout.NoHeader {
		if header, err = text.ReadHeader(0, framing()); err != nil {
			return nil, err
		}
	}
	return text.NewReader(format.Info{Layout: layout, Header: header.Bytes, Facts: text.Facts("fixed width")}, framing)
}

func framing() format.Framing { return format.Framing{Split: textfile.Lines} }
