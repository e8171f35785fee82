package sqlite

import (
	"context"
	"database/sql"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Paging selects what is stored: the + hides the declared type from the driver.
func (Dialect) Paging() sqldb.Paging {
	return sqldb.Paging{Drivers: []string{"sqlite"}, Quote: sqldb.Quote, Placeholder: sqldb.NumberedPlaceholder, Exact: "+%s", DynamicTypes: true}
}

// kindsOfValues are by the storage classes that a column's values have.
var kindsOfValues = map[string]row.Kind{
	"integer": row.Integer, "real": row.Float, "integer,real": row.Decimal, "real,integer": row.Decimal, "blob": row.Bytes,
}

// ResultColumns goes by the declared types, and where there is none, as for a
// count, by the values.
func (Dialect) ResultColumns(ctx context.Context, tx *sqlx.Tx, q sqldb.Query) ([]row.Column, error) {
	columns, classes := make([]row.Column, len(q.Columns)), make([]sql.NullString, len(q.Columns))
	var selected []string
	var targets []any
	for i, c := range q.Columns {
		if columns[i] = (row.Column{Name: c.Name, Kind: kindOf(c.Type)}); columns[i].Kind == row.Other {
			selected = append(selected, "group_concat(DISTINCT nullif(typeof(q."+sqldb.Quote(c.Name)+"), 'null'))")
			targets = append(targets, &classes[i])
		}
	}
	if len(selected) == 0 {
		return columns, nil
	}
	err := tx.QueryRowContext(ctx, q.With+"SELECT "+strings.Join(selected, ", ")+" FROM tranche_source q", q.Args...).Scan(targets...)
	for i, class := range classes {
		if kind, known := kindsOfValues[class.String]; known {
			columns[i].Kind = kind
		}
	}
	return columns, err
}
