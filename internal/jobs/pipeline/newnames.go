package pipeline

import "github.com/tranche/tranche/internal/record/row"

// NewNames returns the names under which a table's columns reach the sink, with "" for
// one that is dropped.
func (o Options) NewNames(columns []string) map[string]string {
	p, names := planner{Options: o}, map[string]string{}
	p.findRenamed(row.Exactly(columns))
	for _, field := range row.Exactly(columns) {
		if names[field.Column] = ""; !p.isDropped(field) {
			names[field.Column] = p.newName(field).Column
		}
	}
	return names
}
