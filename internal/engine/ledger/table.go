package ledger

import (
	"context"
	"fmt"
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
func (t Table) lock(ctx context.Context, tx sqldb.Tx) error {
	key := func(name string) int64 { return keyOf("tranche table " + name) }
	var statements strings.Builder
	for _, parent := range t.Parents {
		fmt.Fprintf(&statements, `SELECT pg_advisory_xact_lock_shared(%d);`, key(parent))
	}
	fmt.Fprintf(&statements, `SELECT pg_advisory_xact_lock(%d)`, key(t.Name))
	return onPostgres(ctx, tx, statements.String())
}

// among is the SQL for column being in the list that the placeholder is given, as
// a [database.JSON]. A list of any length is then one argument.
func among(tx sqldb.Tx, column, placeholder string) string {
	return column + ` IN (SELECT value FROM ` + tx.DB.Dialect.Pick(`json_array_elements_text(`+placeholder+`::json)`, `json_each(`+placeholder+`)`) + `)`
}

func list(texts []string) sqldb.JSON[[]string] { return sqldb.JSON[[]string]{V: texts} }

// displayName takes the quotes and the usual schema off a table's name.
func displayName(name string) string {
	return strings.ReplaceAll(strings.TrimPrefix(name, `"public".`), `"`, "")
}
