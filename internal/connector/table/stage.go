package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// orderColumns keep the input's order in a helper table: the record's position,
// and the item's place in its batch, as one record may yield several.
const orderColumns = "tranche_position, tranche_item"

func columnDefinition(column Column) string {
	definition := sqldb.Quote(column.Name) + " " + column.Type
	if column.Type == "ANY" { // outside a STRICT table, that would convert numbers
		definition = sqldb.Quote(column.Name)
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
		column, _ := table.Column(name)
		definition := columnDefinition(column)
		filledLater := p.mendsRows() || p.RejectsLate && p.Dialect == sqldb.SQLite && column.HasDefault // as a rowid is
		if slices.Contains(p.Key, name) || column.NotNull && !filledLater && !resolvesConflicts(table) {
			definition += " NOT NULL"
		}
		parts = append(parts, definition)
	}
	parts = append(parts, "tranche_position bigint NOT NULL", "tranche_item integer NOT NULL")
	return strings.Join(append(parts, p.rulesOf(table, kinds)...), ", ")
}

// mendsRows reports whether a trigger may put right what the rules would refuse.
func (p *plan) mendsRows() bool { return p.Triggered && p.Dialect == sqldb.Postgres }

func (p *plan) rulesOf(table *Table, kinds string) (definitions []string) {
	for _, r := range table.Constraints {
		if strings.Contains(kinds, r.Kind) && sqldb.Subset(r.Columns, p.names()) && !p.mendsRows() && !resolvesConflicts(table) {
			definitions = append(definitions, r.Definition)
		}
	}
	return definitions
}

func (p *plan) planStage(ctx context.Context, tx *sqlx.Tx, table *Table) error {
	kinds, indexes := "cpu", p.rulesOf(table, "i")
	// In an upsert rows may repeat. And if the first of a key is rejected late, the next counts.
	if p.Mode == Upsert || p.RejectsLate {
		kinds, indexes = "c", nil
	}
	p.StageDDL = []string{"CREATE TABLE " + p.Stage + " (" + p.helperBody(table, kinds) + ")"}
	if p.Dialect != sqldb.Postgres {
		if p.RejectsLate {
			p.StageDDL = append(p.StageDDL, "CREATE INDEX "+sqldb.Quote(strings.Trim(p.Stage, `"`)+"_position")+" ON "+p.Stage+" (tranche_position)")
		}
		return nil
	}
	p.StageDDL = append(p.StageDDL, allowUpdates(p.Stage))
	for _, index := range indexes {
		p.StageDDL = append(p.StageDDL, "CREATE UNIQUE INDEX ON "+p.Stage+index)
	}
	if err := p.planProbes(ctx, tx, table); err != nil {
		return err
	}
	if len(p.Probes)+len(p.ForeignKeys) > 0 || p.RejectsLate || p.Ordered {
		p.StageDDL = append(p.StageDDL, "CREATE INDEX ON "+p.Stage+" (tranche_position)")
	}
	return nil
}

// allowUpdates lets a helper table be changed under a publication FOR ALL TABLES.
func allowUpdates(helper string) string { return "ALTER TABLE " + helper + " REPLICA IDENTITY FULL" }

// dropStage drops the stage as it was built. One of the first release repeats
// the table's foreign keys.
func (p *plan) dropStage(name string) string {
	if len(p.StageBuilt) > 0 && strings.Contains(p.StageBuilt[0], " FOREIGN KEY (") {
		return p.Dialect.DropTable(name)
	}
	return "DROP TABLE IF EXISTS " + name
}

// restage rebuilds the staging table if the user has altered the real one,
// say by widening the column that a record did not fit. It also brings the
// helper tables of an earlier release up to date.
func (p *plan) restage(ctx context.Context, step *chunk.Control) error {
	if p.Mode == Upsert && !p.Staged && p.Dialect == sqldb.Postgres {
		return p.upgradeKeys(ctx, step.Tx)
	}
	if slices.Equal(p.StageDDL, p.StageBuilt) {
		return nil
	}
	old := "tranche_restage"
	setAside := []string{"CREATE TEMPORARY TABLE " + old + " AS SELECT * FROM " + p.Stage, "DROP TABLE " + p.Stage}
	if p.Dialect == sqldb.Postgres { // where the drop may lock other tables, and so comes last
		name := "tranche_restage_" + step.StepID
		old, setAside = sqldb.Qualified(jobctx.MetaSchema(ctx), name), []string{"ALTER TABLE " + p.Stage + " RENAME TO " + sqldb.Quote(name)}
	}
	columns := sqldb.QuoteAll(p.names()) + ", " + orderColumns
	refill := "INSERT INTO " + p.Stage + " (" + columns + ") SELECT " + columns + " FROM " + old
	err := run(ctx, step.Tx, slices.Concat(setAside, p.StageDDL, []string{refill})...)
	if err != nil {
		return fmt.Errorf("the rows staged in %s do not fit table %s as it is now: %w", p.Stage, p.Name, WithDetail(err))
	}
	if err := run(ctx, step.Tx, p.dropStage(old)); err != nil {
		return err
	}
	p.StageBuilt = p.StageDDL
	return nil
}

func (p *plan) stagePostgres(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	if err := p.copyInto(ctx, batch, p.Stage); err != nil {
		return err
	}
	return p.probe(ctx, batch)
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
	_, err = p.insert(ctx, batch.Tx, p.Stage+" ("+sqldb.QuoteAll(p.names())+", "+orderColumns+")", rows, "")
	return err
}

// rehearse writes rows to the real table and takes them back, as SQLite does not
// list a table's checks for a helper table to repeat.
func (p *plan) rehearse(ctx context.Context, tx *sqlx.Tx, rows cells) error {
	if !p.Rehearse || len(rows.values) == 0 {
		return nil
	}
	onConflict := ""
	if p.Mode == Upsert && !p.Ordered { // there the update could meet a value that is yet to be freed
		onConflict = p.onConflict()
	}
	if p.Mode != Append { // the row in the way may be gone or changed by then
		onConflict += " ON CONFLICT DO NOTHING"
	}
	if err := run(ctx, tx, "SAVEPOINT tranche_rehearsal"); err != nil {
		return err
	}
	if _, err := p.insert(ctx, tx, p.Table+" ("+sqldb.QuoteAll(p.names())+")", rows, onConflict); err != nil {
		return err
	}
	return run(ctx, tx, "ROLLBACK TO tranche_rehearsal", "RELEASE tranche_rehearsal")
}
