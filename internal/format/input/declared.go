package input

import (
	"context"
	"fmt"
	"reflect"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// checkDeclares keeps typed and untyped files apart, as one plan cannot read both.
func (in *Input) checkDeclares(source string, info format.Info) error {
	if in.first != nil && (info.Columns == nil) != (in.first.Info().Columns == nil) {
		return fmt.Errorf("%s is %s and %s is %s, and only one has types; load them separately", source, info.Layout.Format, in.Source(), in.Layout().Format)
	}
	return nil
}

// Declared returns, for each of names, the type that holds it in all the files. One that no
// file gives a type is text. The result is nil if the format declares none.
//
// isNew says which are to be the types of new columns. Their values may have to be read.
func (in *Input) Declared(ctx context.Context, names []row.Name, isNew func(position int) bool) (columns []row.Column, notes []notice.Notice, err error) {
	if in.first.Info().Columns == nil {
		return nil, nil, nil
	}
	columns = make([]row.Column, len(names))
	sources, needsText := make([]string, len(names)), make([]string, len(names))
	err = in.lookAhead(ctx, func(f openFile) (err error) {
		info := f.Info()
		for i, position := range row.Match(names, info.Layout.Names) {
			if position < 0 || position >= len(info.Columns) || info.Columns[position].Kind == "" {
				continue
			}
			here := info.Columns[position]
			common, found := commonType(columns[i], here)
			if !found {
				return fmt.Errorf("column %q is %s in %s, and %s in %s; load them separately", names[i], here.Type, f.source, columns[i].Type, sources[i])
			}
			if columns[i], sources[i] = common, f.source; needsText[i] == "" && isNew != nil && isNew(i) {
				if needsText[i], err = info.NeedsText(position); err != nil {
					return err
				}
			}
		}
		return nil
	})
	for i, why := range needsText {
		if why != "" {
			notes = append(notes, notice.Infof("column %q is text, as %s; to round them, create the table first", names[i], why))
		}
		if why != "" || columns[i].Kind == "" {
			columns[i] = row.Column{Kind: row.Text}
		}
	}
	return columns, notes, err
}

// commonType widens as a table's schema does over time, or as pandas does where a file has NULLs.
func commonType(a, b row.Column) (_ row.Column, found bool) {
	if a.Name = b.Name; a.Kind == "" || reflect.DeepEqual(a, b) {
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
