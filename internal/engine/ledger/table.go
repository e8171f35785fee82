package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

// Table is a table that steps write to, under the name that the ledger has for it.
type Table struct {
	Name string
	// Parents are the tables that show its rows as their own, and Children those
	// whose rows it shows: partitions, heirs, and the tables under a view.
	Parents, Children []string
}

// sharing lists the tables that have rows in common with t.
func (t Table) sharing() []string { return slices.Concat(t.contained(), t.Parents) }

// contained lists the tables that are emptied with t.
func (t Table) contained() []string { return append([]string{t.Name}, t.Children...) }

// lock keeps the table's writers and files as they are until tx ends. Partitions
// of one parent do not hold each other up.
func (t Table) lock(ctx context.Context, tx sqldb.Tx) error { return tx.Run(ctx, t.lockSQL(tx)) }

func (t Table) lockSQL(tx sqldb.Tx) string {
	key := func(name string) int64 { return keyOf("tranche table " + name) }
	var statements strings.Builder
	for _, parent := range t.Parents {
		statements.WriteString(lockSQL(tx, key(parent), sqldb.Shared))
	}
	return statements.String() + lockSQL(tx, key(t.Name), sqldb.Exclusive)
}

// Lock takes ahead of time the lock that a writer of the table takes as it finishes.
func (t Table) Lock(ctx context.Context, tx sqldb.Tx) error { return t.lock(ctx, tx) }

// inList is the SQL for column being in the list that the placeholder is given, as
// a [sqldb.JSON]. A list of any length is then one argument.
func inList(tx sqldb.Tx, column, placeholder string) string {
	return column + ` IN (SELECT value FROM ` + tx.DB.Dialect.JSONElements(placeholder) + `)`
}

func list(texts []string) sqldb.JSON[[]string] { return sqldb.JSON[[]string]{V: texts} }

// displayName takes the quotes and the usual schema off a table's name.
func displayName(name string) string {
	return strings.ReplaceAll(strings.TrimPrefix(name, `"public".`), `"`, "")
}
