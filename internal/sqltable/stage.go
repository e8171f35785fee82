package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/row"
)

// orderColumns keep the input's order in a helper table: the record's position,
// and the item's place in its batch, as one record may yield several.
const orderColumns = "tranche_position, tranche_item"

func columnDefinition(column Column) string {
	definition := database.Quote(column.Name) + " " + column.Type
	if column.Type == "ANY" { // outside a STRICT table, that would convert numbers
		definition = database.Quote(column.Name)
	}
	if column.Collation != "" {
		definition += " COLLATE " + column.Collation
	}
	return definition
}

// helperBody defines a table with the written columns only, so that the others
// get their defaults when rows reach the real one. It repeats the table's rules
// of the given kinds, to catch a bad record while it can still be singled out.
func (p *plan) helperBody(table *Table, kinds string) string {
	var parts []string
	for _, name := range p.names() {
		column, _ := table.column(name)
		definition := columnDefinition(column)
		if slices.Contains(p.Key, name) || column.NotNull && !p.mendsRows() {
			definition += " NOT NULL"
		}
		parts = append(parts, definition)
	}
	parts = append(parts, "tranche_position bigint NOT NULL", "tranche_item integer NOT NULL")
	return strings.Join(append(parts, p.rulesOf(table, kinds)...), ", ")
}

// mendsRows reports whether a trigger may put right what the rules would refuse.
func (p *plan) mendsRows() bool { return p.Triggered && p.Dialect == database.Postgres }

func (p *plan) rulesOf(table *Table, kinds string) (definitions []string) {
	for _, r := range table.rules {
		if strings.Contains(kinds, r.kind) && subset(r.columns, p.names()) && !p.mendsRows() {
			definitions = append(definitions, r.definition)
		}
	}
	return definitions
}

func (p *plan) planStage(ctx context.Context, tx *sqlx.Tx, table *Table) error {
	if p.Mode == Upsert { // where rows may repeat
		p.StageDDL = []string{"CREATE TABLE " + p.Stage + " (" + p.helperBody(table, "cf") + ")"}
		return nil
	}
	p.StageDDL = []string{"CREATE TABLE " + p.Stage + " (" + p.helperBody(table, "cfpu") + ")"}
	for _, index := range p.rulesOf(table, "i") {
		p.StageDDL = append(p.StageDDL, "CREATE UNIQUE INDEX ON "+p.Stage+index)
	}
	if p.Mode != Append || p.Dialect != database.Postgres || p.mendsRows() || table.unreadable || len(table.uniques) == 0 {
		return nil
	}
	if empty, err := isEmpty(ctx, tx, p.Table); empty || err != nil {
		return err
	}
	p.Probes = slices.DeleteFunc(slices.Clone(table.uniques), func(key []string) bool { return !subset(key, p.names()) })
	if len(p.Probes) > 0 {
		p.StageDDL = append(p.StageDDL, "CREATE INDEX ON "+p.Stage+" (tranche_position)")
	}
	return nil
}

// restage rebuilds the staging table if the user has altered the real one,
// say by widening the column that a record did not fit.
func (p *plan) restage(ctx context.Context, step *chunk.Control) error {
	if slices.Equal(p.StageDDL, p.StageBuilt) {
		return nil
	}
	columns := quoteAll(p.names()) + ", " + orderColumns
	err := run(ctx, step.Tx, slices.Concat(
		[]string{"CREATE TEMPORARY TABLE tranche_restage AS SELECT * FROM " + p.Stage, "DROP TABLE " + p.Stage},
		p.StageDDL,
		[]string{"INSERT INTO " + p.Stage + " (" + columns + ") SELECT " + columns + " FROM tranche_restage", "DROP TABLE tranche_restage"},
	)...)
	if err != nil {
		return fmt.Errorf("the rows staged in %s do not fit table %s as it is now: %w", p.Stage, p.Name, WithDetail(err))
	}
	p.StageBuilt = p.StageDDL
	return nil
}

func (p *plan) stagePostgres(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	if err := p.copyInto(ctx, batch, p.Stage); err != nil {
		return err
	}
	for _, key := range p.Probes {
		var item int
		var value string
		// The LIMIT inside keeps the lookup to one probe of the index for each row.
		err := batch.Tx.QueryRowContext(ctx, fmt.Sprintf(`
			SELECT s.tranche_item, concat_ws(', ', %s) FROM %s s, LATERAL (SELECT FROM %s t WHERE (%s) = (%[1]s) LIMIT 1) clash
			WHERE s.tranche_position BETWEEN $1 AND $2 LIMIT 1`,
			prefixed("s.", key), p.Stage, p.Table, prefixed("t.", key)),
			batch.Position(0), batch.Position(len(batch.Items)-1)).Scan(&item, &value)
		switch {
		case err == nil:
			return chunk.RejectItem(min(item, len(batch.Items)-1),
				fmt.Errorf("duplicate key: table %s already has (%s) = %s", p.Name, strings.Join(key, ", "), excerpt(value)))
		case !errors.Is(err, sql.ErrNoRows):
			return fmt.Errorf("table %s: %w", p.Name, err)
		}
	}
	return nil
}

func prefixed(alias string, names []string) string {
	return joinEach(names, ", ", func(name string) string { return alias + database.Quote(name) })
}

func (p *plan) stageSQLite(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	rows, err := p.cellsOf(batch, true)
	if err != nil {
		return err
	}
	unordered := cells{width: len(p.Columns)}
	for i := range batch.Items {
		unordered.values = append(unordered.values, rows.row(i)[:unordered.width]...)
	}
	if err := p.rehearse(ctx, batch.Tx, unordered); err != nil {
		return err
	}
	_, err = p.insert(ctx, batch.Tx, p.Stage+" ("+quoteAll(p.names())+", "+orderColumns+")", rows, "")
	return err
}

// rehearse writes rows to the real table and takes them back, as SQLite does not
// list a table's checks for a helper table to repeat.
func (p *plan) rehearse(ctx context.Context, tx *sqlx.Tx, rows cells) error {
	if !p.Rehearse || len(rows.values) == 0 {
		return nil
	}
	onConflict := ""
	if p.Mode == Upsert {
		onConflict = p.onConflict()
	}
	if p.Mode != Append { // the row in the way may be gone or changed by then
		onConflict += " ON CONFLICT DO NOTHING"
	}
	if err := run(ctx, tx, "SAVEPOINT tranche_rehearsal"); err != nil {
		return err
	}
	if _, err := p.insert(ctx, tx, p.Table+" ("+quoteAll(p.names())+")", rows, onConflict); err != nil {
		return err
	}
	return run(ctx, tx, "ROLLBACK TO tranche_rehearsal", "RELEASE tranche_rehearsal")
}

// publish moves the staged rows to the table, in the input's order, so that
// serial columns count as they would in a plain load.
func (p *plan) publish(ctx context.Context, tx *sqlx.Tx) error {
	onPostgres := p.Dialect == database.Postgres
	if p.Mode == Truncate {
		// Not TRUNCATE, which blocks readers and shows an empty table to those with
		// an older snapshot. The lock keeps out only other writers.
		lock := p.Dialect.Pick("LOCK TABLE "+p.Table+" IN SHARE ROW EXCLUSIVE MODE; ", "")
		if err := run(ctx, tx, lock+"DELETE FROM "+p.Table); err != nil {
			return err
		}
	}
	columns, from, onConflict := quoteAll(p.names()), p.Stage, ""
	if p.Mode == Upsert {
		onConflict = p.onConflict()
		if onPostgres { // which cannot change a row twice in one statement
			from = "(" + p.newestOf(p.Stage, "*") + ") newest"
		}
	}
	insert := fmt.Sprintf("INSERT INTO %s (%s) %sSELECT %[2]s FROM %[4]s WHERE true ORDER BY %s%s",
		p.Table, columns, p.Dialect.Pick("OVERRIDING SYSTEM VALUE ", ""), from, orderColumns, onConflict)
	if p.Mode == Upsert && onPostgres {
		return p.upsertCounted(ctx, tx, insert, p.Stage)
	}
	result, err := tx.ExecContext(ctx, insert)
	if err != nil || !p.Triggered || len(p.Key) == len(p.Columns) {
		return err
	}
	var staged int64
	if err := tx.GetContext(ctx, &staged, "SELECT count(*) FROM "+p.Stage); err != nil {
		return err
	}
	stored, _ := result.RowsAffected() // an INSERT has a count
	return p.countStored(ctx, staged, stored)
}
