package sqldb

import (
	"context"

	"github.com/tranche/tranche/internal/record/row"
)

// A LineCopier has the database write a query's rows as lines, which is far quicker than
// scanning their values. It connects when it is first used, and is safe for concurrent use.
type LineCopier interface {
	// Copy runs setup and then query, in a read-only transaction of their own. Neither can
	// have arguments. A line is valid until visit returns. The errors are not classified.
	Copy(ctx context.Context, setup, query string, visit func(row.Line) error) error
	// Literal quotes a value, to stand where its placeholder would.
	Literal(value any) (string, error)
	// WritesExactly reports whether a column of the driver's type needs no [Paging.Exact].
	WritesExactly(columnType string) bool
	Close()
}

// A CopyingBackend is a [Backend] that has line copiers.
type CopyingBackend interface {
	NewLineCopier() LineCopier
}

// NewLineCopier returns nil if the dialect has none.
func (r *Reader) NewLineCopier() LineCopier {
	if backend, ok := r.backend.(CopyingBackend); ok {
		return backend.NewLineCopier()
	}
	return nil
}
