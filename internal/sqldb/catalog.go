package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// Table describes a table or view that exists. A dialect leaves zero the fields
// that its database has no notion of.
type Table struct {
	Schema, Name string
	// ID tells the table from a later one of the same name.
	ID         int64
	Columns    []Column
	PrimaryKey []string
	// UniqueKeys are those that ON CONFLICT can name.
	UniqueKeys  [][]string
	Constraints []Constraint
	Lineage     Lineage

	// View is also true of anything else that does not store its own rows.
	View bool
	// Partitioned tables hold no rows of their own, so ONLY would hide them all.
	Partitioned bool
	// Unreadable says that a SELECT by this role may not show what it writes.
	Unreadable bool
	// RowSecurity says that policies limit what this role reads and writes.
	RowSecurity bool
	// RefusesCopy says that rows must be sent by INSERT.
	RefusesCopy bool
	// Triggered says that a trigger may change or drop a row before it is stored, and
	// TriggersFixRows that it may fill in or correct a row that would be refused.
	Triggered, TriggersFixRows bool
	RefersToSelf               bool
	// ConflictClauses are the actions after ON CONFLICT in the table's definition.
	ConflictClauses []string
	// DynamicTypes says that a column of the kind [row.Other] stores any kind of value.
	DynamicTypes bool
	// Unversioned names the table's storage, if that shows a snapshot the newest rows.
	Unversioned string
}

// Column describes a column of a [Table].
type Column struct {
	Name string
	Kind row.Kind
	// Structure, if set, refines a Kind of Other.
	Structure *row.Structure `db:"-"`
	// Type is as the database writes it.
	Type    string
	NotNull bool `db:"not_null"`
	// HasDefault is also true of serial and identity columns.
	HasDefault bool `db:"has_default"`
	// Generated columns are computed, and cannot be written.
	Generated bool
	// Hidden columns are left out by SELECT *.
	Hidden bool
	// InsertOnly columns cannot be updated.
	InsertOnly bool `db:"fixed"`
	// Collation is quoted, or empty for the type's own.
	Collation string
}

// CollateClause is what follows the column's type in a definition, or "".
func (c Column) CollateClause() string {
	if c.Collation == "" {
		return ""
	}
	return " COLLATE " + c.Collation
}

// A Constraint is a check or unique key that a helper table can repeat. Plans store
// it as [fmt.Sprint] prints it, so its fields may not change.
type Constraint struct {
	Kind       string // c for a check, p or u for a key, f for a foreign key, i for an index
	Definition string
	Columns    []string
}

// Describe finds the table that a user means by name, or returns nil.
func Describe(ctx context.Context, d TableReader, tx *sqlx.Tx, name string) (*Table, error) {
	parsed, err := d.ParseTableName(name)
	if err != nil {
		return nil, err
	}
	table, err := d.FindTable(ctx, tx, parsed)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", name, err)
	}
	return table, nil
}

// Describe is [Describe] in the transaction's own dialect.
func (tx Tx) Describe(ctx context.Context, name string) (*Table, error) {
	return Describe(ctx, tx.DB.Dialect, tx.Tx, name)
}

// SQL is the table's quoted name.
func (t *Table) SQL() string { return Qualified(t.Schema, t.Name) }

// Names lists the columns' names.
func (t *Table) Names() []string {
	return formatEach(t.Columns, func(c Column) string { return c.Name })
}

// Find returns the column that a user means by name; see [row.Find].
func (t *Table) Find(name string) (Column, bool) { return t.columnAt(row.Find(t.Names(), name)) }

// Column returns the column of exactly that name.
func (t *Table) Column(name string) (Column, bool) {
	return t.columnAt(slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }))
}

func (t *Table) columnAt(i int) (Column, bool) {
	if i < 0 {
		return Column{}, false
	}
	return t.Columns[i], true
}

// An Identifier is one part of a table's name.
type Identifier struct {
	// Typed is the text without its quotes. Folded is in lower case, unless it had them.
	Typed, Folded string
}

// A TableName is a name as a user has typed it. Its Schema may be empty.
type TableName struct{ Schema, Table Identifier }

// SQL is the quoted name under which a missing table is created.
func (n TableName) SQL() string { return Qualified(n.Schema.Folded, n.Table.Folded) }

// SplitTableName reads table or schema.table. Unlike SQL it takes spaces and dashes
// without quotes, which the shell has usually removed.
func SplitTableName(text string) (name TableName, err error) {
	var rest string
	var ok bool
	if name.Table, rest, ok = cutIdentifier(text); ok && strings.HasPrefix(rest, ".") {
		name.Schema = name.Table
		name.Table, rest, ok = cutIdentifier(rest[1:])
	}
	if !ok || rest != "" || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return TableName{}, errs.Usage(fmt.Errorf(`%q is not a table name: write table or schema.table, with double quotes around a part that holds a dot`, text))
	}
	return name, nil
}

func cutIdentifier(text string) (id Identifier, rest string, ok bool) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text+".", `."`)
		typed := strings.TrimSpace(text[:end])
		return Identifier{typed, LowerASCII(typed)}, text[end:], typed != ""
	}
	for i := 1; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `""`):
			i++
		case text[i] == '"':
			typed := strings.ReplaceAll(text[1:i], `""`, `"`)
			return Identifier{typed, typed}, strings.TrimSpace(text[i+1:]), typed != ""
		}
	}
	return Identifier{}, "", false
}

// LowerASCII folds case as databases do in names, which leaves other letters alone.
func LowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return unicode.ToLower(r)
		}
		return r
	}, text)
}
