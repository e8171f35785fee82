package table

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
)

// mustEmpty reports whether publishing has to remove rows first. A table that was
// emptied at the start may have been restored since.
func (p *plan) mustEmpty(ctx context.Context, step *chunk.Control, table *Table) (bool, error) {
	if !p.Staged || !p.truncatesFirst() {
		return p.Staged && p.Mode == Truncate, nil
	}
	empty, err := (&Target{table: table}).IsEmpty(ctx, ledgerTx(ctx, step))
	return !empty, err
}

// publish moves the staged rows to the table.
func (p *plan) publish(ctx context.Context, step *chunk.Control, emptyFirst bool) error {
	create, drop := p.childIndexes(step)
	err := run(ctx, step.Tx, create...)
	if err == nil && emptyFirst {
		err = p.deleteAll(ctx, step.Tx)
	}
	switch {
	case err != nil:
	case p.RejectsLate:
		err = p.publishOrReject(ctx, ledgerTx(ctx, step))
	default:
		err = p.transferAll(ctx, step.Tx)
	}
	if err != nil {
		return err
	}
	return run(ctx, step.Tx, drop...)
}

func (p *plan) transferAll(ctx context.Context, tx *sqlx.Tx) error {
	if p.Ordered && p.Dialect == sqldb.Postgres {
		return p.upsertInOrder(ctx, tx, p.Stage)
	}
	return p.transfer(ctx, tx, p.Stage)
}

// transfer writes the rows of a helper table, or of a subquery on one, in one
// statement. They go in the input's order, so that serial columns count as they
// would in a plain load.
func (p *plan) transfer(ctx context.Context, tx *sqlx.Tx, from string) error {
	onPostgres := p.Dialect == sqldb.Postgres
	if p.Mode == Upsert && onPostgres {
		return p.upsertCounted(ctx, tx, p.upsertFrom(from), from)
	}
	insert := p.insertFrom(from)
	if p.Mode == Upsert {
		insert += p.onConflict()
	}
	result, err := tx.ExecContext(ctx, insert)
	if err != nil {
		return cmp.Or(sqldb.ExplainRollback(ctx, tx, err), err)
	}
	if onPostgres && !p.Triggered || len(p.Key) == len(p.Columns) {
		return nil
	}
	var staged int64
	if err := tx.GetContext(ctx, &staged, "SELECT count(*) FROM "+from); err != nil {
		return err
	}
	stored, _ := result.RowsAffected() // an INSERT has a count
	return p.countStored(ctx, staged, min(staged, stored))
}

// upsertFrom is the SQL that upserts the last row of each key, as PostgreSQL cannot
// change a row twice in one statement.
func (p *plan) upsertFrom(helper string) string {
	return p.insertFrom("("+p.newestOf(helper, "*")+") newest") + p.onConflict()
}

// insertFrom is the SQL that inserts a helper table's rows in the input's order.
func (p *plan) insertFrom(helper string) string {
	verb := "INSERT"
	if p.Abort {
		verb = "INSERT OR ABORT"
	}
	return fmt.Sprintf("%s INTO %s (%s) %sSELECT %[3]s FROM %[5]s WHERE true ORDER BY %s",
		verb, p.Table, sqldb.QuoteAll(p.names()), p.Dialect.Pick("OVERRIDING SYSTEM VALUE ", ""), helper, orderColumns)
}
