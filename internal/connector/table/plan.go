package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// plan plans the writing to a table, which is nil if it is missing.
func (s session) plan(ctx context.Context, table *sqldb.Table) (*load, error) {
	columns, err := s.Columns(ctx, s.step, table)
	if err != nil {
		return nil, err
	}
	if table != nil {
		return s.planExisting(ctx, table, columns)
	}
	if err := s.checkSchema(ctx); err != nil {
		return nil, err
	}
	return s.planMissing(ctx, columns)
}

func (s session) newPlan(ctx context.Context, columns []row.Column) *load {
	db, id := s.tx.DB, s.step.StepID
	mode, sync := s.planMode()
	return s.bind(ctx, &sqldb.Plan{
		Dialect: db.Dialect.Name(), Name: s.Name, Mode: mode, Sync: sync, Staged: s.Atomic, OldRowsMayGo: s.Atomic && s.OldRowsMayGo, Given: columns,
		Stage: sqldb.Qualified(db.MetaSchema, "tranche_stage_"+id),
		Keys:  sqldb.Qualified(db.MetaSchema, "tranche_keys_"+id),
		Mark:  "tranche_mark_" + id,
	})
}

func (s session) planExisting(ctx context.Context, table *sqldb.Table, columns []row.Column) (*load, error) {
	l := s.newPlan(ctx, columns)
	// The table under a view may have triggers that the view does not show.
	l.Table, l.Triggered = table.SQL(), table.Triggered || table.View && table.RefusesCopy
	if err := s.planAdded(l, table); err != nil {
		return nil, err
	}
	if err := l.planColumns(table); err != nil {
		return nil, err
	}
	if table.View && s.Mode != Append {
		return nil, sqldb.Refusef("%s is not an ordinary table, so rows can only be appended to it; append, or name the table that holds its rows", s.Name)
	}
	if l.Mode == Upsert {
		if err := l.planKey(table, s.Key); err != nil {
			return nil, err
		}
	}
	if err := s.checkGrants(ctx, l, table); err != nil {
		return nil, err
	}
	if err := l.planSync(ctx, table); err != nil {
		return nil, err
	}
	s.tx.Foresee(ctx, func(ctx context.Context) {
		_, _ = l.loader.PlanOrder(ctx, table)
		_ = l.loader.PlanWrites(ctx, table, nil)
	})
	helpers, err := l.helperAccess(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.planMemberKeys(ctx, table); err != nil {
		return nil, err
	}
	if err := l.planOrder(ctx, table, helpers); err != nil {
		return nil, err
	}
	l.planHelpers(ctx, helpers)
	s.planUnloggedStage(ctx, l)
	if table.View {
		if err := l.checkInsertable(ctx); err != nil {
			return nil, err
		}
	}
	if l.Mode == Truncate && (l.Atomic() || s.step.Committed == 0) {
		if err := l.checkNoReferrer(ctx); err != nil {
			return nil, err
		}
	}
	err = l.loader.PlanWrites(ctx, table, func(message errs.Setting, attributes ...any) {
		l.warn(ctx, message.For(s.InGo), attributes...)
	})
	l.leaveMemberKeysUnchecked()
	return l, err
}

func (l *load) planColumns(table *sqldb.Table) error {
	if len(l.Given) == 0 {
		return sqldb.Refusef("the input has none of the columns of table %s", l.Name)
	}
	var names []string
	for _, given := range l.Given {
		column, ok := table.Find(given.Name)
		switch {
		case l.isAdded(given):
			continue
		case !ok:
			return sqldb.Refusef("table %s has no column %q; it has %s", l.Name, given.Name, strings.Join(table.Names(), ", "))
		case column.Generated:
			return sqldb.Refusef("column %q of table %s is generated, and cannot be written", column.Name, l.Name)
		case slices.Contains(names, column.Name):
			return sqldb.Refusef("column %q of table %s would be written twice", column.Name, l.Name)
		}
		if column.Kind == row.Other && table.DynamicTypes {
			column.Kind = given.Kind
		}
		names = append(names, column.Name)
		l.Columns = append(l.Columns, row.Column{Name: column.Name, Kind: column.Kind, Type: column.Type, Structure: column.Structure})
	}
	for _, column := range table.Columns {
		switch {
		case column.Generated:
			l.Omitted.Generated = append(l.Omitted.Generated, column.Name)
		case slices.Contains(names, column.Name):
		case column.NotNull && !column.HasDefault && !table.TriggersFixRows:
			return sqldb.Refusef("column %q of table %s is NOT NULL and has no default, but the input does not fill it", column.Name, l.Name)
		default:
			l.Omitted.Columns = append(l.Omitted.Columns, column.Name)
		}
	}
	return nil
}

func (l *load) planKey(table *sqldb.Table, key []string) (err error) {
	if len(key) == 0 {
		key = table.PrimaryKey
	}
	if len(key) == 0 {
		return sqldb.Refusef("table %s has no primary key, so an upsert needs to be told its key (%s)", l.Name, keySetting)
	}
	if l.Key, err = resolveKey(key, l.Names()); err != nil {
		return err
	}
	if !slices.ContainsFunc(table.UniqueKeys, func(unique []string) bool { return sqldb.SameSet(unique, l.Key) }) {
		return sqldb.Refusef("an upsert needs a unique index on its key, and one that is not deferrable; make it with: CREATE UNIQUE INDEX %s ON %s (%s)",
			sqldb.Quote(table.Name+"_upsert_key"), l.Table, sqldb.QuoteAll(l.Key))
	}
	for _, name := range l.NonKey() {
		if column, _ := table.Column(name); column.InsertOnly {
			return sqldb.Refusef("column %q of table %s is GENERATED ALWAYS, so an upsert cannot update it; leave it out, or make it the key", name, l.Name)
		}
	}
	return nil
}

// resolveKey returns the names that the user's key stands for.
func resolveKey(key, names []string) ([]string, error) {
	var resolved []string
	for _, part := range key {
		i := row.Find(names, part)
		if i < 0 {
			return nil, sqldb.Refusef("the key column %q is not among those written: %s", part, strings.Join(names, ", "))
		}
		if !slices.Contains(resolved, names[i]) {
			resolved = append(resolved, names[i])
		}
	}
	return resolved, nil
}

// checkInsertable has the database plan an INSERT, as only it knows which views
// and foreign tables take one.
func (l *load) checkInsertable(ctx context.Context) error {
	err := l.Tx.ExecAll(ctx, "EXPLAIN "+l.loader.Statements().Insert+"SELECT "+strings.Repeat(", NULL", len(l.Columns))[2:]+" WHERE false")
	if err == nil || ctx.Err() != nil || sqldb.Classify(err).Transient() {
		return err
	}
	return sqldb.Refusef("%s takes no rows: %v; name the table that holds its rows, or a view with an INSTEAD OF INSERT trigger", l.Name, sqldb.WithDetail(err))
}

// checkNoReferrer refuses to empty a table if a foreign key could carry that to
// rows outside it, and outside the tables that are emptied with it.
func (l *load) checkNoReferrer(ctx context.Context) error {
	var refusal error
	var referrer, relative, schema, name string
	err := sqldb.EachRow(ctx, l.Tx.Tx, l.loader.Statements().Referrers, []any{l.Table}, []any{&referrer, &relative, &schema, &name}, func() {
		if refusal != nil || l.group.empties(sqldb.Qualified(schema, name)) {
			return
		}
		referenced, next := "it", "upsert instead, or drop the foreign key"
		if relative != "" {
			referenced = relative + ", which shares its rows"
		}
		if l.group != nil {
			next = "truncate that table with the others, " + next
		}
		refusal = sqldb.Refusef("table %s cannot be truncated, as table %s has a foreign key to %s; %s", l.Name, referrer, referenced, next)
	})
	if err != nil {
		return fmt.Errorf("table %s: %w", l.Name, err)
	}
	return refusal
}

// warn logs once in an execution, which plans more than once.
func (l *load) warn(ctx context.Context, warning string, attributes ...any) {
	l.WarnedIn = l.step.Execution
	if earlier, ok := planValue.Get(ctx); !ok || earlier.WarnedIn != l.WarnedIn {
		l.Log.With("table", l.Name).WarnContext(ctx, warning, attributes...)
	}
}

var keySetting = errs.Setting{Flag: "--key", Field: "Key"}
