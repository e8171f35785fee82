package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A keyDesign is a source's keys as far as they fit its copy. Each index has a Definition
// for this database, and is a Constraint only if it has Columns.
type keyDesign struct {
	sqldb.Keys
	// foreignKeys are the clauses that declare them.
	foreignKeys []keyStatement
	// lacking describes what does not fit.
	lacking []string
	// addsLater says that this database can add a key to a table that exists.
	addsLater bool

	loader  sqldb.Loader
	columns []row.Column
}

// designKeys returns an empty design unless the writer has Keys.
func (s session) designKeys(ctx context.Context, l *load) (*keyDesign, error) {
	d := &keyDesign{Keys: sqldb.Keys{PrimaryKey: s.Key}, loader: l.loader, columns: l.Given}
	if s.Keys == nil {
		return d, nil
	}
	source, err := s.Keys(ctx)
	if err != nil {
		return nil, err
	}
	d.addsLater = l.loader.KeyStatements().Mark != ""
	d.designPrimaryKey(source)
	for _, name := range source.NotNull {
		if own, found := d.find(name); found {
			d.NotNull = append(d.NotNull, own...)
		}
	}
	for _, n := range source.Numbered {
		d.designNumbering(n)
	}
	for _, index := range source.Indexes {
		d.designIndex(index, source.Dialect == s.tx.DB.Dialect.Name())
	}
	for _, key := range source.Parents {
		if err := d.designForeignKey(ctx, s.tx, key); err != nil {
			return nil, err
		}
	}
	d.lacking = append(d.lacking, source.Others...)
	return d, nil
}

// find returns the copy's names for columns, if it has them all.
func (d *keyDesign) find(names ...string) ([]string, bool) {
	own, err := resolveKey(names, row.ColumnNames(d.columns))
	return own, err == nil && !slices.Contains(names, "")
}

const columnMissing = ", as a column of it is not copied"

// designPrimaryKey keeps the source's as a unique one, if the user has chosen another.
func (d *keyDesign) designPrimaryKey(source sqldb.Keys) {
	chosen, _ := d.find(d.PrimaryKey...)
	switch own, found := d.find(source.PrimaryKey...); {
	case !found:
		d.lacking = append(d.lacking, "its primary key"+columnMissing)
	case len(d.PrimaryKey) == 0:
		d.PrimaryKey = own
	case len(own) > 0 && !sqldb.SameSet(own, chosen):
		d.designIndex(sqldb.Index{Name: strings.Join(own, "_") + "_key", Unique: true, Constraint: true, Columns: own, Descending: make([]bool, len(own))}, false)
	}
}

func (d *keyDesign) designNumbering(n sqldb.Numbering) {
	own, found := d.find(n.Column)
	if !found {
		return
	}
	if n.Column = own[0]; d.columns[row.Find(row.ColumnNames(d.columns), n.Column)].Kind != row.Integer || d.numberedType(n.Column, "") == "" {
		d.lacking = append(d.lacking, "the numbering of column "+n.Column)
		return
	}
	d.Numbered = append(d.Numbered, n)
}

func (d *keyDesign) numberedType(column, integerType string) string {
	key, _ := d.find(d.PrimaryKey...)
	return d.loader.NumberedType(integerType, slices.Equal(key, []string{column}))
}

func (d *keyDesign) designIndex(index sqldb.Index, sameDialect bool) {
	own, found := d.find(index.Columns...)
	switch {
	case !found:
		d.lacking = append(d.lacking, "index "+index.Name+columnMissing)
		return
	case len(own) > 0 && (!sameDialect || index.Definition == ""):
		parts := make([]string, len(own))
		for i, name := range own {
			if parts[i] = sqldb.Quote(name); index.Descending[i] {
				parts[i] += " DESC"
			}
		}
		index.Definition = "(" + strings.Join(parts, ", ") + ")"
	case !sameDialect:
		d.lacking = append(d.lacking, fmt.Sprintf("index %s, which is on more than plain columns: %s", index.Name, index.Definition))
		return
	}
	index.Columns, index.Constraint = own, index.Constraint && len(own) > 0
	d.Indexes = append(d.Indexes, index)
}

func (d *keyDesign) designForeignKey(ctx context.Context, tx sqldb.Tx, key sqldb.ParentKey) error {
	what := fmt.Sprintf("foreign key (%s) to %s", strings.Join(key.Columns, ", "), key.Table)
	own, found := d.find(key.Columns...)
	if !found || slices.Contains(key.Referenced, "") {
		d.lacking = append(d.lacking, "the "+what+columnMissing)
		return nil
	}
	parent, referenced, err := d.findParent(ctx, tx, key)
	if parent == "" {
		d.lacking = append(d.lacking, fmt.Sprintf("the %s, as there is no table %s with that key here", what, key.Copy))
		return err
	}
	clause := fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)%s", sqldb.QuoteAll(own), parent, sqldb.QuoteAll(referenced), key.Rules)
	if key.Name != "" {
		clause = "CONSTRAINT " + sqldb.Quote(key.Name) + " " + clause
	}
	if key.NotValid && d.addsLater {
		clause += " NOT VALID"
	}
	d.foreignKeys = append(d.foreignKeys, keyStatement{what, clause})
	return nil
}

// findParent returns the quoted name of the parent's copy, or "" if no key can refer to it.
func (d *keyDesign) findParent(ctx context.Context, tx sqldb.Tx, key sqldb.ParentKey) (name string, referenced []string, err error) {
	parsed, unfit := tx.DB.Dialect.ParseTableName(key.Copy)
	if unfit != nil {
		return "", nil, nil //nolint:nilerr // it is in a schema, and this database has none
	}
	parent, err := tx.Describe(ctx, key.Copy)
	switch {
	case err != nil || parent == nil && !key.Awaited:
		return "", nil, err
	case parent == nil:
		return parsed.SQL(), key.Referenced, nil
	}
	referenced, unfit = resolveKey(key.Referenced, parent.Names())
	// A database that adds keys later may have yet to, and says so itself if it does not.
	if unfit == nil && (key.Awaited && d.addsLater || slices.ContainsFunc(parent.UniqueKeys, func(unique []string) bool { return sqldb.SameSet(unique, referenced) })) {
		return parent.SQL(), referenced, nil
	}
	return "", nil, nil
}

// clauses are those of the foreign keys that the table must be created with.
func (d *keyDesign) clauses() (clauses []string) {
	for _, key := range d.foreignKeys {
		if !d.addsLater {
			clauses = append(clauses, key.SQL)
		}
	}
	return clauses
}
