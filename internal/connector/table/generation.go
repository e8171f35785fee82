package table

import "strconv"

// ColumnNames are in the table's order.
func (t *Target) ColumnNames() []string { return t.table.Names() }

// Generation changes when the table is made anew or truncated, where the database tells,
// and also when it is rewritten. A table's partitions may come and go under one generation.
func (t *Target) Generation() string {
	if len(t.Children) > 0 {
		return strconv.FormatInt(t.table.ID, 10)
	}
	return t.lineage.Storage
}
