package structfile

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
)

// columns are the fields of a struct that a [Reader] fills. The slices are in step.
type columns struct {
	fields  []structs.CSVField
	targets []structs.Target
	// keys name the fields among the saved styles, whatever a file calls them.
	keys []string
	// selection has the fields' own titles, until [columns.in] suits it to a file.
	selection format.Selection
}

// An item is the type that a [Reader] fills, with the reader's Name and Nested.
type item struct {
	reflect.Type
	reader string
	nested bool
}

func (it item) columns() (c columns, err error) {
	t, reader := it.Type, it.reader
	if c.fields, err = structs.CSVFields(t); err != nil {
		return c, fmt.Errorf("%s: %w", reader, err)
	}
	var titles []string
	for i := range c.fields {
		field := &c.fields[i]
		target, optional, err := it.targetOf(*field)
		if field.Spare {
			field.Problem, err = cmp.Or(field.Problem, err), nil
		} else {
			titles = append(titles, field.Name)
		}
		if err != nil {
			return c, fmt.Errorf("%s of %s: %w", reader, t, err)
		}
		if c.targets = append(c.targets, target); optional || field.Spare {
			c.selection.Optional = append(c.selection.Optional, i)
		}
	}
	if len(c.fields) == 0 {
		return c, fmt.Errorf("%s: %s has no exported field to fill", reader, t)
	}
	c.selection.Names, c.selection.IgnoreExtra = row.Names(titles), true
	for i, field := range c.fields {
		if field.Spare { // with no name, it takes no other field's column
			c.selection.Names = slices.Insert(c.selection.Names, i, row.Name{})
		}
		c.keys = append(c.keys, cmp.Or(c.selection.Names[i].Column, "."+field.Path))
	}
	return c, nil
}

func (it item) targetOf(field structs.CSVField) (target structs.Target, optional bool, err error) {
	if target, err = structs.NewTarget(field.Field); err != nil && it.nested {
		target, err = structs.NewJSONTarget(field.Field)
	}
	if err != nil {
		return target, false, err
	}
	for _, option := range field.Options {
		switch option {
		case "", "omitempty": // the second is for other packages' writers
		case "optional":
			optional = true
		case "number":
			target = target.AsNumber()
		default:
			return target, false, fmt.Errorf("field %s has the csv option %q; the options are optional and number", field.Path, option)
		}
	}
	return target, optional, nil
}

// titles names the columns of a file that has no header.
func (c columns) titles() (titles []string) {
	for _, field := range c.fields {
		if !field.Spare {
			titles = append(titles, field.Name)
		}
	}
	return titles
}

// in returns the columns as a file with that header has them. The header that sink.File
// writes is read as it was meant. In any other, a field that finds no column by its own
// title may take one that is left over by the name that sink.File gives it.
func (c columns) in(header []row.Name) (columns, error) {
	c.selection.Names, c.selection.Optional = slices.Clone(c.selection.Names), slices.Clone(c.selection.Optional)
	if c.isWritten(header) {
		rest := header
		for i, field := range c.fields {
			if field.Outranked {
				c.selection.Names[i], c.selection.Optional = row.Name{}, append(c.selection.Optional, i)
			} else {
				c.selection.Names[i], rest = rest[0], rest[1:]
			}
		}
	}
	lacking, unused := c.unmatched(header)
	for _, i := range lacking {
		field := c.fields[i]
		at := slices.Index(row.Match(unused, row.Names([]string{field.Written})), 0)
		if at >= 0 && !field.Outranked {
			c.selection.Names[i] = unused[at]
			unused = slices.Delete(unused, at, at+1)
		}
	}
	for i, field := range c.fields {
		if name := c.selection.Names[i]; field.Problem != nil && name.Column != "" {
			return c, fmt.Errorf("column %q: %w", name, field.Problem)
		}
	}
	return c, nil
}

func (c columns) isWritten(header []row.Name) bool {
	written := slices.DeleteFunc(slices.Clone(c.fields), func(f structs.CSVField) bool { return f.Outranked })
	return slices.EqualFunc(written, header, func(f structs.CSVField, n row.Name) bool { return strings.TrimSpace(f.Written) == n.Title })
}

// unmatched returns the indexes of the fields that have no column, and the columns that have no field.
func (c columns) unmatched(header []row.Name) (lacking []int, unused []row.Name) {
	matches := row.Match(header, c.selection.Names)
	for i := range c.fields {
		if !slices.Contains(matches, i) {
			lacking = append(lacking, i)
		}
	}
	for position, name := range header {
		if matches[position] < 0 {
			unused = append(unused, name)
		}
	}
	return lacking, unused
}

// notesOn warns of each optional field whose column may be there under another name.
func (c columns) notesOn(source string, header []row.Name) (notes []notice.Notice) {
	lacking, unused := c.unmatched(header)
	for _, i := range lacking {
		field := c.fields[i]
		at := slices.IndexFunc(unused, func(n row.Name) bool {
			return row.Similar(n.Title, field.Name) || row.Abbreviates(n.Title, field.Name) || row.Abbreviates(field.Name, n.Title)
		})
		if at >= 0 && !field.Spare {
			notes = append(notes, notice.Warnf(
				"%s has no column %q, so field %s stays zero, and its column %q is not read; if they are the same, put that name in the field's csv tag",
				source, field.Name, field.Path, unused[at]))
		}
	}
	return notes
}

// revision is the oldest [jobctx.Revision] that pairs a header's columns as in does. The
// first went by own, the fields' own titles, and knew no spare fields.
func (c columns) revision(own columns, header []row.Name) int {
	if len(c.titles()) == len(c.fields) && slices.Equal(row.Match(header, c.selection.Names), row.Match(header, own.selection.Names)) {
		return 1
	}
	return jobctx.RevisionStyles
}

// check returns the columns as the input's first file has them, and refuses an input
// that lacks one.
func (c columns) check(ctx context.Context, in *input.Input) (columns, error) {
	header := in.Layout().Names
	found, err := c.in(header)
	if err != nil {
		return c, fmt.Errorf("%s: %w", in.Source(), err)
	}
	if err := in.Check(ctx, found.selection); err != nil {
		return c, err
	}
	jobctx.RequireRevision(ctx, found.revision(c, header))
	notifier(ctx).All(found.notesOn(in.Source(), header))
	return found, nil
}

// boundColumns are columns as one file has them.
type boundColumns struct {
	*format.Binding
	itemType reflect.Type
	targets  []structs.Target
	styles   []parse.Style
}

// bind pairs the fields with a file's columns. In a job, the result is cached
// with the step's saved styles.
func (it item) bind(ctx context.Context, header chunk.Header) (*boundColumns, error) {
	t := it.Type
	build := func(layout format.Layout) (*boundColumns, error) {
		columns, err := it.columns()
		if err == nil {
			columns, err = columns.in(layout.Names)
		}
		if err != nil {
			return nil, err
		}
		if len(layout.Styles) != len(columns.targets) {
			return nil, fmt.Errorf("%s has other fields here than on the manager; change the job's Version with its types", t)
		}
		columns.selection.WantsText = func(index int) bool { return !columns.targets[index].TakesBytes() }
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
