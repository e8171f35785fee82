package sqldb

import (
	"context"
	"slices"

	"github.com/tranche/tranche/internal/record/row"
)

// A SyncPlan is what a sync adds to an upsert's [Plan].
type SyncPlan struct {
	// MaxDelete is a count or a percentage, as the user gave it.
	MaxDelete string `json:"maxDelete"`
	// Collations has, for each column of the key, the clause under which the table compares it.
	Collations []string `json:"collations,omitempty"`
}

// KeptPosition stands in the keys table for the position of a record that was filtered or
// rejected. It comes before all others, so it supersedes none.
const KeptPosition = -1

// A Syncer is the part of a [Loader] that only a sync needs.
type Syncer interface {
	// PlanSync sets the plan's Collations, or refuses a table that cannot be synced.
	PlanSync(ctx context.Context, table *Table) error
	// KeepKeys adds keys to the keys table at [KeptPosition]. Each line has only the key's
	// columns. It blames one that the columns cannot hold with errs.Reject.
	KeepKeys(ctx context.Context, keys []row.Line) error
	// ReadKeys runs the statement that build makes of a FROM item, which has the keys
	// table's contents as the key's columns and tranche_position.
	ReadKeys(ctx context.Context, build func(keys string) string) error
	// CascadeQuery selects at most one table with a foreign key that changes its rows when
	// those of the table $1 are deleted, and that key's action.
	CascadeQuery() string
}

// WriterMode is the mode that the user has asked for.
func (p *Plan) WriterMode() Mode {
	if p.Sync != nil {
		return Sync
	}
	return p.Mode
}

// NeedsKeys reports whether there is a keys table. A sync has one beside its staging table.
func (p *Plan) NeedsKeys() bool { return p.Mode == Upsert && (!p.Staged || p.Sync != nil) }

// KeyOnly returns the load of lines that have only the key's columns.
func (l Load) KeyOnly() Load {
	keys := &Plan{Name: l.Name, Table: l.Table, Key: l.Key}
	for _, i := range l.KeyIndexes() {
		keys.Columns = append(keys.Columns, l.Columns[i])
	}
	l.Plan = keys
	return l
}

// KeyIndexes returns where the key's columns are among those that are written.
func (p *Plan) KeyIndexes() []int {
	indexes, names := make([]int, len(p.Key)), p.Names()
	for i, name := range p.Key {
		indexes[i] = slices.Index(names, name)
	}
	return indexes
}
