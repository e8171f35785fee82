package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Columns are added in the transaction that prepares the step, and so exactly once. That
// goes for an atomic write too: in its publishing, ALTER TABLE would keep readers out
// for as long as the rows take to move.

// MissingColumns returns those of columns that the table lacks.
func MissingColumns(table *sqldb.Table, columns []row.Column) []row.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(column row.Column) bool {
		_, found := table.Column(column.Name)
		return found
	})
}

// AddStatements returns the DDL that gives a table more columns, all nullable.
func AddStatements(dialect sqldb.WritableDialect, table *sqldb.Table, columns []row.Column) (statements []string, err error) {
	for _, column := range columns {
		if table.View {
			return nil, sqldb.Refusef("%s is not an ordinary table, so it cannot be given a column %q; name the table that holds its rows, or leave the column out with --drop", table.Name, column.Name)
		}
		typeName, err := dialect.ColumnType(column)
		if err != nil {
			return nil, err
		}
		statements = append(statements, "ALTER TABLE "+table.SQL()+" ADD COLUMN "+sqldb.Quote(column.Name)+" "+typeName)
	}
	return statements, nil
}

// planAdded sets aside the columns that Prepare is to add. Until then, the plan is one for the others.
func (s session) planAdded(l *load, table *sqldb.Table) error {
	if !s.AddColumns || s.step.Prepared {
		return nil
	}
	l.Added = MissingColumns(table, l.Given)
	statements, err := AddStatements(s.tx.DB.Dialect, table, l.Added)
	if len(statements) > 0 && s.step.NoCreate {
		return sqldb.Refusef("table %s lacks columns, and --no-create forbids adding them; have this run first:\n%s;", s.Name, strings.Join(statements, ";\n"))
	}
	return err
}

func (l *load) isAdded(column row.Column) bool {
	return slices.ContainsFunc(l.Added, func(added row.Column) bool { return added.Name == column.Name })
}

// addColumns returns the plan for the table as it then is. The step must have taken the
// table, which keeps other steps from adding the same.
func (s session) addColumns(ctx context.Context, checked *sqldb.Plan, l *load, table *sqldb.Table) (*load, *sqldb.Table, error) {
	if len(checked.Added)+len(l.Added) == 0 {
		return l, table, nil
	}
	table, err := s.describeTaken(ctx)
	if err != nil {
		return nil, nil, err
	}
	columns := l.Given
	// Another instance may have been quicker, and have chosen another type.
	if slices.ContainsFunc(slices.Concat(checked.Added, l.Added), func(c row.Column) bool { return row.Find(table.Names(), c.Name) >= 0 }) {
		if columns, err = s.Columns(ctx, s.step, table); err != nil {
			return nil, nil, err
		}
	}
	statements, err := AddStatements(s.tx.DB.Dialect, table, MissingColumns(table, columns))
	if err != nil {
		return nil, nil, err
	}
	for _, statement := range statements {
		if err := s.tx.ExecAll(ctx, statement); err != nil {
			return nil, nil, sqldb.RefuseUnlessTransient(fmt.Errorf("cannot run %s: %w; add the column yourself, or leave it out with --drop", statement, err))
		}
	}
	if len(statements) > 0 {
		l.Log.InfoContext(ctx, "adding columns: "+strings.Join(statements, "; "))
	}
	if table, err = s.describeTaken(ctx); err != nil {
		return nil, nil, err
	}
	if columns, err = s.columnsOfCreated(ctx, table, columns); err != nil {
		return nil, nil, err
	}
	l, err = s.planExisting(ctx, table, columns)
	return l, table, err
}

func (s session) describeTaken(ctx context.Context) (*sqldb.Table, error) {
	table, err := s.tx.Describe(ctx, s.Name)
	if table == nil && err == nil {
		err = fmt.Errorf("table %s vanished while the job was starting; run it again", s.Name)
	}
	return table, err
}
