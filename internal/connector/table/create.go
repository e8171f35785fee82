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

// CreateStatement returns the DDL for a missing table. Its primary key is key,
// which may be empty.
func CreateStatement(dialect sqldb.WritableDialect, name string, columns []row.Column, key []string) (string, error) {
	return (&keyDesign{Keys: sqldb.Keys{PrimaryKey: key}, columns: columns}).createStatement(dialect, name)
}

func (d *keyDesign) createStatement(dialect sqldb.WritableDialect, name string) (string, error) {
	columns, key := d.columns, d.PrimaryKey
	parsed, err := dialect.ParseTableName(name)
	if err != nil {
		return "", err
	}
	if len(columns) == 0 {
		return "", sqldb.Refusef("table %s does not exist, and the input has no columns to create it with", name)
	}
	if key, err = resolveKey(key, row.ColumnNames(columns)); err != nil {
		return "", err
	}
	var lines []string
	for _, column := range columns {
		typeName, err := dialect.ColumnType(column)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(d.Numbered, func(n sqldb.Numbering) bool { return n.Column == column.Name }) {
			typeName = d.numberedType(column.Name, typeName)
		}
		line := sqldb.Quote(column.Name) + " " + typeName
		if slices.Contains(key, column.Name) || slices.Contains(d.NotNull, column.Name) {
			line += " NOT NULL"
		}
		lines = append(lines, line)
	}
	if len(key) > 0 {
		lines = append(lines, "PRIMARY KEY ("+sqldb.QuoteAll(key)+")")
	}
	return "CREATE TABLE " + parsed.SQL() + " (\n  " + strings.Join(append(lines, d.clauses()...), ",\n  ") + "\n)", nil
}

func (s session) checkSchema(ctx context.Context) error {
	name, err := s.tx.DB.Dialect.ParseTableName(s.Name)
	if err != nil || name.Schema.Folded == "" {
		return err
	}
	var exists bool
	err = s.tx.GetContext(ctx, &exists, s.newPlan(ctx, nil).loader.Statements().SchemaExists, name.Schema.Folded)
	if err == nil && !exists {
		return sqldb.Refusef("table %s cannot be created, as there is no schema %q; create that first", s.Name, name.Schema.Folded)
	}
	return err
}

func (s session) planMissing(ctx context.Context, columns []row.Column) (l *load, err error) {
	l = s.newPlan(ctx, columns)
	design, err := s.designKeys(ctx, l)
	if err != nil {
		return nil, err
	}
	if l.Create, err = design.createStatement(s.tx.DB.Dialect, s.Name); err != nil {
		return nil, err
	}
	switch {
	case s.step.NoCreate:
		return nil, sqldb.Refusef("table %s does not exist, and %s forbids creating it; have this run first:\n%s;", s.Name, errs.NoCreate, l.Create)
	case s.Mode.Upserts() && len(design.PrimaryKey) == 0:
		return nil, sqldb.Refusef("table %s does not exist, so an upsert needs to be told its key (%s)", s.Name, keySetting)
	}
	return l, s.checkGrants(ctx, l, nil)
}

// createIfMissing returns the plan for the table as it then is.
func (s session) createIfMissing(ctx context.Context, checked *load) (*load, *sqldb.Table, error) {
	missing := checked.Table == ""
	if missing {
		if err := s.tx.ExecAll(ctx, checked.loader.Statements().LockCreation); err != nil {
			return nil, nil, err
		}
	}
	table, err := s.describeToPlan(ctx)
	if err != nil {
		return nil, nil, err
	}
	columns, created := checked.Given, ""
	switch {
	case table == nil && missing:
		created = checked.Create
		if err = s.create(ctx, checked); err != nil {
			return nil, nil, fmt.Errorf("cannot create table %s: %w", s.Name, err)
		}
		if table, err = s.describeToPlan(ctx); table != nil {
			columns, err = s.columnsOfCreated(ctx, table, columns)
		}
	case missing: // another instance was quicker
		columns, err = s.Columns(ctx, s.step, table)
	}
	if err != nil {
		return nil, nil, err
	}
	if table == nil {
		return nil, nil, fmt.Errorf("table %s vanished while the job was starting; run it again", s.Name)
	}
	l, err := s.planExisting(ctx, table, columns)
	if err != nil {
		return nil, nil, err
	}
	if created != "" {
		l.Create, l.Shape = created, shapeOf(table)
	}
	return l, table, nil
}

// columnsOfCreated asks for the columns again if any holds money or arrays, as only the table
// that was made from them shows how this database reads the one, and whether it has the other.
func (s session) columnsOfCreated(ctx context.Context, table *sqldb.Table, designed []row.Column) ([]row.Column, error) {
	hasMoney := slices.ContainsFunc(table.Columns, func(c sqldb.Column) bool { return c.Structure.Find(row.Money) != nil })
	lacksArrays := table.DynamicTypes && slices.ContainsFunc(designed, func(c row.Column) bool { return c.Structure.Find(row.Array) != nil })
	if !hasMoney && !lacksArrays {
		return designed, nil
	}
	return s.Columns(ctx, s.step, table)
}

// recreate replaces the empty table that an earlier launch made from a header
// or flags that the user has since corrected.
func (s session) recreate(ctx context.Context, old *load) error {
	if err := s.tx.ExecAll(ctx, old.loader.Statements().LockTable); err != nil {
		return err
	}
	empty, err := s.tx.IsEmpty(ctx, old.Table)
	if err != nil {
		return err
	}
	if !empty {
		return fmt.Errorf("table %s was written to while the job was starting; run it again", s.Name)
	}
	if err := s.tx.ExecAll(ctx, "DROP TABLE "+old.Table); err != nil {
		return fmt.Errorf("cannot replace table %s, which an earlier run created with other columns: %w", s.Name, err)
	}
	l, err := s.planMissing(ctx, old.Given)
	if err != nil {
		return err
	}
	if err := planValue.Set(ctx, l.Plan); err != nil {
		return err
	}
	return s.Prepare(ctx, s.step)
}
