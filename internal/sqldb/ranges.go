package sqldb

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// A RangeReader is a [TableReader] whose rows several sessions can read, by ranges of a key.
type RangeReader interface {
	Ranging() Ranging
}

// Ranging is the SQL that goes with [Paging] for that.
type Ranging struct {
	// Explain, before a query, selects its plan, with a step in each row's last column.
	// WholeScan is a regular expression for a step that may go through all of a table, and
	// PreferIndexes, if set, has the transaction's plans avoid those.
	Explain, WholeScan, PreferIndexes string
	// Lateral says that a recursive query may have a LATERAL join.
	Lateral bool
	// WalkSetup is appended to [Paging.Setup] before a query for the bounds of ranges.
	WalkSetup string
	// Session, if set, selects in words those of a session's settings that may decide a query's rows.
	Session string
	// Values is the same for those that decide even the values of an ordinary table.
	Values string
	// Server selects an [Identity.Cluster], for a dialect that is only read.
	Server string

	// ExportSnapshot, if set, selects a name for the state that a snapshot sees. ImportSnapshot
	// returns the first statements of a transaction that sees it too, and waits only so long for a lock.
	ExportSnapshot string
	ImportSnapshot func(name string) string
}

// Identify returns the database's identity, or none if its dialect cannot tell.
func (r *Reader) Identify(ctx context.Context, tx *sqlx.Tx) (id Identity, err error) {
	if d, ok := r.Dialect.(WritableDialect); ok {
		return d.Identify(ctx, Tx{Tx: tx, DB: &DB{Reader: r, Dialect: d}})
	}
	if d, ok := r.Dialect.(RangeReader); ok && d.Ranging().Server != "" {
		err = tx.GetContext(ctx, &id.Cluster, d.Ranging().Server)
	}
	return id, err
}
