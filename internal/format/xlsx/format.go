// Package xlsx is the format of Excel's workbooks.
//
// A workbook is a zip file of XML parts. The manager streams one sheet (scan.go), and makes
// a record of each row (cell.go), which workers parse (syntax.go). For an export the workers
// write rows of XML (encoder.go), around which the manager packs the rest (pack.go).
package xlsx

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
)

// Name is the format's.
const Name = "xlsx"

// Format implements [format.Format] and [format.Writable].
type Format struct{}

// Names implements [format.Format].
func (Format) Names() []string { return []string{Name} }

// NewSyntax implements [format.Format].
func (Format) NewSyntax() format.Syntax { return new(syntax) }

// Check implements [format.Format].
func (Format) Check(format.Options) error { return nil }

// Recognizes implements [format.Format]. A workbook is known by its signature, whatever its name.
func (Format) Recognizes(context.Context, *format.File) (bool, error) { return false, nil }

// Open implements [format.Format].
func (Format) Open(ctx context.Context, file *format.File) (format.Reader, error) {
	if err := file.RefuseTextOptions("a workbook", errs.NoHeader, errs.SkipLines, errs.SkipFooter, errs.PadRows); err != nil {
		return nil, err
	}
	content, err := file.Object.OpenRandom(ctx)
	if err != nil {
		return nil, driver.CannotRead(file.Object.Label, err)
	}
	r := &reader{file: file, digest: content.Digest, release: content.Close}
	if err := r.open(ctx, content); err != nil {
		content.Close()
		return nil, driver.CannotRead(file.Object.Label, err)
	}
	return r, nil
}

func (r *reader) open(ctx context.Context, content *location.Random) (err error) {
	o, onRead := r.file.Options, r.file.OnRead
	if onRead == nil {
		onRead = func() {}
	}
	if r.workbook, err = openWorkbook(ctx, content, onRead); err != nil {
		return err
	}
	if r.sheet, err = r.choose(o.Sheet, r.file.KnownRule); err != nil {
		return err
	}
	start, err := r.sample(r.sheet, int64(o.SkipLines))
	if err != nil {
		return err
	}
	if r.shape, err = start.shape(o, r.file.KnownShape); err != nil {
		return errs.Errorf("in sheet %q, %w", r.sheet.name, err)
	}
	nulls := slices.DeleteFunc(slices.Clone(o.Nulls), func(null string) bool { return !strings.HasPrefix(null, "#") })
	r.info = format.Info{
		Layout: o.Layout(Name, syntax{nulls}), Header: r.shape.Header, Warnings: r.shape.warnings, Rule: r.sheet.name, Revision: jobctx.RevisionExtensions,
		Facts: []string{"xlsx", fmt.Sprintf("sheet %q", r.sheet.name), fmt.Sprintf("%d columns", r.shape.Width)},
	}
	if r.shape.Header != nil && r.shape.above > 1 {
		r.info.Facts = append(r.info.Facts, fmt.Sprintf("header in row %d", r.shape.above))
	}
	r.info.Shape, _ = json.Marshal(r.shape) // it has only bytes and numbers
	layout := &r.info.Layout
	layout.Width, layout.RowWidth, layout.PadRows = r.shape.Width, r.shape.Width, true
	return layout.NameFields(r.info.Header)
}
