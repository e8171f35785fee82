package table

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

const planValue = chunk.Value[*plan](".table")

// A plan is what the manager has decided, for the workers and for later
// launches. It is stored in the ledger, so fields may be added but not changed.
type plan struct {
	Dialect sqldb.Dialect `json:"dialect"`
	// Name is for messages. Table is for SQL, and empty until the table exists.
	Name  string   `json:"name"`
	Table string   `json:"table,omitempty"`
	Mode  Mode     `json:"mode"`
	Key   []string `json:"key,omitempty"`
	// Staged says that rows reach the table only in Finish, and Implicit that the
	// reason is a key to the table itself, not Writer.Atomic.
	Staged   bool `json:"atomic,omitempty"`
	Implicit bool `json:"implicit,omitempty"`
	// RejectsLate says that publishing rejects bad records singly.
	RejectsLate bool `json:"rejectsLate,omitempty"`
	// SelfKeys are the table's foreign keys to itself.
	SelfKeys []selfKey `json:"selfKeys,omitempty"`
	// StagingAdvice is what the user would have to change for such a table to be staged.
	StagingAdvice string `json:"stagingAdvice,omitempty"`
	// Counter is set if such a key refers to a column that PostgreSQL numbers.
	Counter *counter `json:"counter,omitempty"`
	// Ordered says that in this upsert a record can free a unique value for a later one.
	Ordered bool `json:"ordered,omitempty"`
	// Given is what Writer.Columns returned. Columns is the same as the table has it.
	Given     []row.Column `json:"given"`
	Columns   []row.Column `json:"columns,omitempty"`
	Triggered bool         `json:"triggered,omitempty"`
	Identity  identity     `json:"identity"`

	// Create and Shape are set if this step creates the table.
	Create   string `json:"create,omitempty"`
	Shape    string `json:"shape,omitempty"`
	Recreate bool   `json:"recreate,omitempty"`

	// The names of the helpers, whether or not they are needed.
	Stage string `json:"stage"`
	Keys  string `json:"keys"`
	Mark  string `json:"mark"`

	// Scratch is the body of the temporary table that rows pass through on
	// PostgreSQL, in an upsert or if the table refuses COPY.
	Scratch string `json:"scratch,omitempty"`
	// StageDDL suits the table as it is now; StageBuilt is what was run.
	StageDDL   []string `json:"stageDDL,omitempty"`
	StageBuilt []string `json:"stageBuilt,omitempty"`
	// Probes are the keys in which staged rows could clash with the table's.
	Probes [][]string `json:"probes,omitempty"`
	// Only keeps the probes out of the tables that inherit from this one.
	Only bool `json:"only,omitempty"`
	// ForeignKeys are checked by query as rows are staged.
	ForeignKeys []foreignKey `json:"foreignKeys,omitempty"`
	// Unwritten tells the table's own faults from a record's.
	Unwritten unwritten `json:"unwritten,omitzero"`
	// Abort overrides a SQLite table's ON CONFLICT ROLLBACK.
	Abort bool `json:"abort,omitempty"`
	// WarnedIn is the execution that last logged warnings about the table.
	WarnedIn int64 `json:"warnedIn,omitempty"`
	// Rehearse says that a SQLite row can be tried on the table by itself.
	Rehearse bool `json:"rehearse,omitempty"`

	warned uint32
}

func (w Writer) newPlan(ctx context.Context, step *chunk.Control, columns []row.Column) *plan {
	id := step.StepID
	return &plan{
		Dialect: sqldb.DialectOf(step.Tx), Name: w.Name, Mode: w.Mode, Staged: w.Atomic, Given: columns,
		Stage: sqldb.Qualified(jobctx.MetaSchema(ctx), "tranche_stage_"+id),
		Keys:  sqldb.Qualified(jobctx.MetaSchema(ctx), "tranche_keys_"+id),
		Mark:  "tranche_mark_" + id,
	}
}

func (w Writer) planMissing(ctx context.Context, step *chunk.Control, columns []row.Column) (p *plan, err error) {
	p = w.newPlan(ctx, step, columns)
	if p.Create, err = CreateStatement(p.Dialect, w.Name, columns, w.Key); err != nil {
		return nil, err
	}
	switch {
	case step.NoCreate:
		return nil, refuse("table %s does not exist, and --no-create forbids creating it; have this run first:\n%s;", w.Name, p.Create)
	case w.Mode == Upsert && len(w.Key) == 0:
		return nil, refuse("table %s does not exist, so an upsert needs to be told its key (--key)", w.Name)
	}
	return p, nil
}

func (w Writer) planFor(ctx context.Context, step *chunk.Control, table *Table, columns []row.Column) (*plan, error) {
	p := w.newPlan(ctx, step, columns)
	// The table under a view may have triggers that the view does not show.
	p.Table, p.Triggered = table.SQL(), table.Triggered || table.View && table.RefusesCopy
	p.Rehearse = p.Dialect == sqldb.SQLite && !table.Triggered && !table.RefersToSelf && !table.View
	// OR ABORT would also override the other clauses, and those inside triggers.
	p.Abort = slices.Contains(table.ConflictClauses, "ROLLBACK") && !resolvesConflicts(table) && !table.Triggered
	if err := p.planColumns(table); err != nil {
		return nil, err
	}
	if table.View && w.Mode != Append {
		return nil, refuse("%s is not an ordinary table, so rows can only be appended to it; append, or name the table that holds its rows", w.Name)
	}
	if w.Mode == Upsert {
		if err := p.planKey(table, w.Key); err != nil {
			return nil, err
		}
	}
	if err := p.planOrder(ctx, step, table); err != nil {
		return nil, err
	}
	if err := p.checkTarget(ctx, step, table); err != nil {
		return nil, err
	}
	if err := p.planUnwritten(ctx, step.Tx, table); err != nil {
		return nil, err
	}
	switch {
	case p.Staged:
		return p, p.planStage(ctx, step.Tx, table)
	case p.Mode == Upsert && p.Dialect == sqldb.Postgres, table.RefusesCopy:
		if p.Scratch = p.helperBody(table, "c"); p.Ordered {
			p.Scratch += ", UNIQUE (" + orderColumns + ")" // for its index
		}
	}
	return p, nil
}

func (p *plan) planColumns(table *Table) error {
	if len(p.Given) == 0 {
		return refuse("the input has none of the columns of table %s", p.Name)
	}
	var names []string
	for _, given := range p.Given {
		column, ok := table.Find(given.Name)
		switch {
		case !ok:
			return refuse("table %s has no column %q; it has %s", p.Name, given.Name, strings.Join(table.Names(), ", "))
		case column.Generated:
			return refuse("column %q of table %s is generated, and cannot be written", column.Name, p.Name)
		case slices.Contains(names, column.Name):
			return refuse("column %q of table %s would be written twice", column.Name, p.Name)
		}
		if column.Kind == row.Other && p.Dialect == sqldb.SQLite {
			column.Kind = given.Kind
		}
		names = append(names, column.Name)
		p.Columns = append(p.Columns, row.Column{Name: column.Name, Kind: column.Kind, Type: column.Type})
	}
	if table.Triggered && p.Dialect == sqldb.Postgres {
		return nil // the trigger may fill the others
	}
	for _, column := range table.Columns {
		if column.NotNull && !column.HasDefault && !column.Generated && !slices.Contains(names, column.Name) {
			return refuse("column %q of table %s is NOT NULL and has no default, but the input does not fill it", column.Name, p.Name)
		}
	}
	return nil
}

func (p *plan) planKey(table *Table, key []string) (err error) {
	if len(key) == 0 {
		key = table.PrimaryKey
	}
	if len(key) == 0 {
		return refuse("table %s has no primary key, so an upsert needs to be told its key (--key)", p.Name)
	}
	if p.Key, err = resolveKey(key, p.names()); err != nil {
		return err
	}
	if !slices.ContainsFunc(table.UniqueKeys, func(unique []string) bool { return sqldb.SameSet(unique, p.Key) }) {
		return refuse("an upsert needs a unique index on its key, and one that is not deferrable; make it with: CREATE UNIQUE INDEX %s ON %s (%s)",
			sqldb.Quote(table.Name+"_upsert_key"), p.Table, sqldb.QuoteAll(p.Key))
	}
	for _, name := range p.names() {
		if column, _ := table.Column(name); column.InsertOnly && !slices.Contains(p.Key, name) {
			return refuse("column %q of table %s is GENERATED ALWAYS, so an upsert cannot update it; leave it out, or make it the key", name, p.Name)
		}
	}
	return nil
}

func (p *plan) names() []string { return namesOf(p.Columns) }

func (p *plan) writes(column string) bool { return slices.Contains(p.names(), column) }

// atomic reports whether the user has asked for one transaction.
func (p *plan) atomic() bool { return p.Staged && !p.Implicit }

// truncatesFirst reports whether the table is emptied when the step is prepared.
func (p *plan) truncatesFirst() bool { return p.Mode == Truncate && !p.atomic() }

// needsParentsFirst reports whether rows go straight to a table that refers to itself.
func (p *plan) needsParentsFirst() bool { return len(p.SelfKeys) > 0 && !p.Staged }

func (p *plan) needsHelper() bool { return p.Staged || p.Mode == Upsert }

func (p *plan) dropHelpers() []string {
	statements := []string{p.dropStage(p.Stage), "DROP TABLE IF EXISTS " + p.Keys}
	if p.Dialect == sqldb.SQLite {
		statements = append(statements, "DROP INDEX IF EXISTS "+sqldb.Quote(p.Mark))
	}
	return statements
}

// countStored judges the database's count of the rows that it was sent. A
// trigger that drops a row cannot be told from one that routes it elsewhere,
// and either is the table owner's wish, so that is reported but is no error.
func (p *plan) countStored(ctx context.Context, sent, stored int64) error {
	switch {
	case stored == sent:
		return nil
	case stored > sent, !p.Triggered && p.Dialect == sqldb.Postgres:
		return fmt.Errorf("table %s took %d of %d rows; if a trigger was added to it, run the job again", p.Name, stored, sent)
	}
	if atomic.CompareAndSwapUint32(&p.warned, 0, 1) {
		jobctx.Logger(ctx).WarnContext(ctx, "the table's triggers or rules drop or divert rows, which still count as written",
			"table", p.Name, "sent", sent, "stored", stored)
	}
	return nil
}

func refuse(format string, args ...any) error { return errs.Refuse(fmt.Errorf(format, args...)) }

func run(ctx context.Context, tx *sqlx.Tx, statements ...string) error {
	for _, statement := range statements {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func isEmpty(ctx context.Context, tx *sqlx.Tx, table string) (empty bool, err error) {
	err = tx.GetContext(ctx, &empty, "SELECT NOT EXISTS (SELECT 1 FROM "+table+")")
	return empty, err
}

func eachRow[A any](ctx context.Context, tx *sqlx.Tx, query string, arg A, scan func(*sql.Rows) error) error {
	rows, err := tx.QueryContext(ctx, query, arg)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
