package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/record/row"
)

// Renames change the names under which fields reach the sink, or keep them from it.
type Renames []rename

// A rename to no name drops its field.
type rename struct{ from, to string }

func (r rename) String() string {
	if r.to == "" {
		return "--drop " + shell.Word(r.from)
	}
	return "--rename " + shell.Word(r.from+"="+r.to)
}

// ParseRenames reads renames like OLD=NEW, and the names of the fields to drop.
func ParseRenames(renames, drops []string) (all Renames, err error) {
	for _, text := range renames {
		// A header may have any character, while the user is free to choose the new name.
		at := strings.LastIndexByte(text, '=')
		r := rename{strings.TrimSpace(text[:max(at, 0)]), strings.TrimSpace(text[at+1:])}
		if r.from == "" || r.to == "" {
			return nil, fmt.Errorf("--rename %q is not like OLD=NEW", text)
		}
		all = append(all, r)
	}
	for _, name := range drops {
		if name = strings.TrimSpace(name); name == "" {
			return nil, errors.New("--drop needs a column's name")
		}
		all = append(all, rename{from: name})
	}
	for i, r := range all {
		for _, earlier := range all[:i] {
			if r.from == earlier.from || r.to != "" && r.to == earlier.to {
				return nil, fmt.Errorf("%s and %s name the same column; keep one", earlier, r)
			}
		}
	}
	return all, nil
}

// sources are the fields as the user has named them.
func (r Renames) sources() []row.Name {
	words := make([]string, len(r))
	for i := range r {
		words[i] = r[i].from
	}
	return row.Exactly(words)
}

func (r Renames) onlyDrop() bool {
	return !slices.ContainsFunc(r, func(r rename) bool { return r.to != "" })
}

// findRenamed pairs the renames with the fields that are known so far. It reports whether
// one has left its field for another, whose name fits better.
func (p *planner) findRenamed(fields []row.Name) (moved bool) {
	earlier := p.renamed
	p.renamed = map[row.Name]rename{}
	for i, position := range row.Match(p.Renames.sources(), fields) {
		if position >= 0 {
			p.renamed[fields[position]] = p.Renames[i]
		}
	}
	for field, was := range earlier {
		moved = moved || p.renamed[field] != was
	}
	return moved
}

func (p *planner) isDropped(field row.Name) bool {
	r, found := p.renamed[field]
	return found && r.to == ""
}

// newName returns the name under which a field that is not dropped reaches the sink.
func (p *planner) newName(field row.Name) row.Name {
	if to := p.renamed[field].to; to != "" {
		return row.Name{Title: to, Column: p.columnName(to)}
	}
	return field
}

// columnName is that of a new column which the user has named. A table's needs no quotes in SQL.
func (o Options) columnName(word string) string {
	if o.Table == "" || isMetadata(word) {
		return word
	}
	return row.ColumnName(word)
}

// checkRenames refuses a rename that has no field, as its typing error could let through
// a column that was to be dropped, and one that would give two fields one name.
func (p *planner) checkRenames() error {
	unused := slices.Clone(p.Renames)
	for _, r := range p.renamed {
		unused = slices.DeleteFunc(unused, func(other rename) bool { return other == r })
	}
	// Records that name their own fields have none if there are no records.
	if len(p.fields.Names) == 0 {
		return nil
	}
	for _, r := range unused {
		lack := fmt.Errorf("%s: %s has no such column, only %s", r, p.schema.Source, row.List(p.fields.Names))
		if !p.FieldsVary {
			return errs.Usage(lack)
		}
		// A file that has the new name already is from after a change of header.
		if r.to == "" || row.Match(row.Exactly([]string{r.to}), p.fields.Names)[0] < 0 {
			p.notes = append(p.notes, notice.Warnf("%s", lack))
		}
	}
	for _, field := range p.fields.Names {
		r := p.renamed[field]
		if r.to == "" {
			continue
		}
		for _, other := range p.fields.Names {
			if other != field && !p.isDropped(other) && row.Match([]row.Name{p.newName(field)}, []row.Name{p.newName(other)})[0] == 0 {
				return errs.Usage(fmt.Errorf("%s: %q of %s would have that name too; rename or drop it", r, other, p.schema.Source))
			}
		}
	}
	return nil
}
