package source

import (
	"context"
	"fmt"
	"reflect"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
)

// columns are the fields of a struct that CSV fills.
type columns struct {
	targets   []structs.Target
	selection format.Selection
}

func columnsOf(t reflect.Type) (c columns, err error) {
	fields, err := structs.Fillable(t)
	if err != nil {
		return c, fmt.Errorf("source.CSV: %w", err)
	}
	var titles []string
	for _, field := range fields {
		name, options := structs.CSVTag(field)
		if name == "-" {
			continue
		}
		target, err := structs.NewTarget(field)
		if err != nil {
			return c, fmt.Errorf("source.CSV of %s: %w", t, err)
		}
		for _, option := range options {
			switch option {
			case "", "omitempty": // the second is for other packages' writers
			case "optional":
				c.selection.Optional = append(c.selection.Optional, len(titles))
			case "number":
				target = target.AsNumber()
			default:
				return c, fmt.Errorf("source.CSV of %s: field %s has the csv option %q; the options are optional and number", t, field.Name, option)
			}
		}
		c.targets, titles = append(c.targets, target), append(titles, name)
	}
	if len(titles) == 0 {
		return c, fmt.Errorf("source.CSV: %s has no exported field to fill", t)
	}
	c.selection.Names, c.selection.IgnoreExtra = row.Names(titles), true
	return c, nil
}

// boundColumns are columns as one file has them.
type boundColumns struct {
	*format.Binding
	itemType reflect.Type
	targets  []structs.Target
	styles   []parse.Style
}

// bind pairs the fields of t with a file's columns. In a job, the result is cached
// with the step's saved styles.
func bind(ctx context.Context, t reflect.Type, header chunk.Header) (*boundColumns, error) {
	build := func(layout format.Layout) (*boundColumns, error) {
		columns, err := columnsOf(t)
		if err != nil {
			return nil, err
		}
		if len(layout.Styles) != len(columns.targets) {
			return nil, fmt.Errorf("%s has other fields here than on the manager; change the job's Version with its types", t)
		}
		binding, err := layout.Bind(columns.selection)
		return &boundColumns{binding, t, columns.targets, layout.Styles}, err
	}
	if known, ok := stylesValue.Get(ctx); ok {
		if bound, err := known.bound.Get(header, build); err != nil || bound.itemType == t {
			return bound, err
		}
	}
	return new(formats.LayoutCache[*boundColumns]).Get(header, build)
}
