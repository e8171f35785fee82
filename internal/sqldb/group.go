package sqldb

import "context"

// A GroupLoader is the part of a [Loader] for tables that are published together.
type GroupLoader interface {
	// References returns the foreign keys of the table and of its partitions.
	References(ctx context.Context, table *Table) ([]Reference, error)
	// PublishStatement writes all the staged rows to the table.
	PublishStatement() string
	// RunAsOne runs statements that change different tables, and checks no foreign key
	// before the last is done. A database may put that off until COMMIT.
	RunAsOne(ctx context.Context, statements []string) error
}

// A Reference is a foreign key as the catalog has it. Its Broken is empty if that cannot
// be known.
type Reference struct {
	ForeignKey
	// To is the parent's [Lineage.Name].
	To string
	// MissingIndex lists the columns of an index to find a parent's children by, if the
	// table has none. MayIndex says that this role could make it.
	MissingIndex string
	MayIndex     bool
}
