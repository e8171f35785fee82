package input

import (
	"context"
	"fmt"
	"reflect"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// checkDeclares keeps typed and untyped files apart, as one plan cannot read both.
func (in *Input) checkDeclares(source string, info format.Info) error {
	if in.first != nil && (info.Columns == nil) != (in.first.Info().Columns == nil) {
		return fmt.Errorf("%s is %s and %s is %s, and only one has types; load them separately", source, info.Layout.Format, in.Source(), in.Layout().Format)
	}
	return nil
}

// A Need is what depends on a field's declared type.
type Need int

const (
	// NeedsNothing is for a field that is left out, or taken as text. The files may differ in it at will.
	NeedsNothing Need = iota
	// NeedsOneType is for one whose values are read in the same way in all the files.
	NeedsOneType
	// NeedsColumn is for one that also gives its type to a new column. Its values may have to be read.
	NeedsColumn
)

// NeedOf returns the need of a field that is read as spec says.
func NeedOf(spec parse.Spec) Need {
	if spec.HasNumbers() || spec.HasDates() {
		return NeedsOneType
	}
	return NeedsNothing
}

// Declared returns, for each of names, the type that holds it in all the files, or text if
// there is none. The result is nil if the format declares no types.
func (in *Input) Declared(ctx context.Context, names []row.Name, needOf func(position int) Need) (columns []row.Column, notes []notice.Notice, err error) {
	if in.first.Info().Columns == nil {
		return nil, nil, nil
	}
	fields := make([]declaredField, len(names))
	err = in.lookAhead(ctx, func(f openFile) error {
		info := f.Info()
		for i, position := range row.Match(names, info.Layout.Names) {
			if position >= 0 && position < len(info.Columns) {
				if err := fields[i].add(names[i], needOf(i), f, position); err != nil {
					return err
				}
			}
		}
		return nil
	})
	for i, field := range fields {
		if field.needsText != "" {
			notes = append(notes, notice.Infof("column %q is text, as %s; to round them, create the table first", names[i], field.needsText))
		}
		if field.needsText != "" || field.differs || field.Kind == "" {
			field.Column = row.Column{Kind: row.Text}
		}
		columns = append(columns, field.Column)
	}
	return columns, notes, err
}

// A declaredField is what the files so far say of a field.
type declaredField struct {
	row.Column
	source, needsText  string
	hasValues, differs bool
}

// add takes in one file. The type of a column of only NULL gives way, as writers make one up.
func (d *declaredField) add(name row.Name, need Need, f openFile, position int) (err error) {
	info := f.Info()
	here, hasValues := info.Columns[position], !info.HasOnlyNulls(position)
	if here.Kind == "" || !hasValues && d.Kind != "" {
		return nil
	}
	if !d.hasValues {
		d.Column = here
	}
	common, found := commonType(d.Column, here)
	if !found && need != NeedsNothing {
		return fmt.Errorf("column %q is %s in %s, and %s in %s; load them separately", name, here.Type, f.source, d.Type, d.source)
	}
	d.Column, d.source, d.hasValues, d.differs = common, f.source, hasValues, d.differs || !found
	if need == NeedsColumn && d.needsText == "" {
		d.needsText, err = info.NeedsText(position)
	}
	return err
}

// commonType widens as a table's schema does over time, or as pandas does where a file has NULLs.
func commonType(a, b row.Column) (_ row.Column, found bool) {
	if a.Name = b.Name; reflect.DeepEqual(a, b) {
		return b, true
	}
	isNested := func(c row.Column) bool { return c.Kind == row.JSON || c.Structure.Find(row.Array) != nil }
	switch {
	case a.Kind == row.Integer && b.Kind == row.Integer:
		return row.Column{Kind: row.Integer, Type: "bigint"}, true
	case a.Kind == row.Float && b.Kind == row.Float:
		return row.Column{Kind: row.Float, Type: "double precision"}, true
	case a.Kind.IsNumber() && b.Kind.IsNumber():
		return row.Column{Kind: row.Decimal, Type: "numeric"}, true
	case a.Kind.IsTime() && b.Kind.IsTime() && a.Kind != row.Instant && b.Kind != row.Instant:
		return row.Column{Kind: row.Timestamp, Type: "timestamp"}, true
	case isNested(a) && isNested(b):
		return row.Column{Kind: row.JSON, Type: "jsonb"}, true
	}
	return a, false
}
