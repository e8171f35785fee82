package sqldb

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// TableReader is what a [Dialect] knows about reading users' tables. Package
// connector/query does the reading.
type TableReader interface {
	// ParseTableName reads a name as a user types it; see [SplitTableName].
	ParseTableName(text string) (TableName, error)
	// FindTable looks a table or view up in the catalog. It returns nil if there is none.
	FindTable(ctx context.Context, tx *sqlx.Tx, name TableName) (*Table, error)
	// ResultColumns returns the kinds of a query's columns.
	ResultColumns(ctx context.Context, tx *sqlx.Tx, q Query) ([]row.Column, error)
	Paging() Paging
	SchemaReader
	Privileges
}

// Paging is how a dialect selects a page of rows, with values that are exact and
// keys that can be sent back as the bounds of the next page.
type Paging struct {
	// Drivers are parts of the import paths of the database/sql drivers that speak
	// the dialect, by which a user's own handle is recognised.
	Drivers     []string
	Quote       func(name string) string
	Placeholder func(n int) string
	// Setup, if set, is run before each page's query, in its transaction.
	Setup string
	// Exact is the format that selects a column, %s, so that the driver does not reinterpret it.
	Exact string
	// IsNull, if set, is the condition that %s is NULL, where IS NULL finds other values too.
	IsNull string
	// KeepOrder, if set, returns a query whose ORDER BY holds even when it is selected from.
	KeepOrder func(ctx context.Context, tx *sqlx.Tx, query string) (string, error)
	// DynamicTypes says that a value's type is its own, whatever its column's is.
	DynamicTypes bool
	// PlainTimes then has, for a Date and a Timestamp, the condition that the column %[1]s
	// holds no more than that kind, in ISO's form.
	PlainTimes map[row.Kind]string
	// Comparable then has, for an Integer, a Date and a Timestamp, an expression of %[1]s that
	// sorts as values of that kind do, and is NULL for any other.
	Comparable map[row.Kind]string

	// BeginSnapshot, if set, as a transaction's first statement, makes all the others see one state.
	BeginSnapshot string
	// ReplacedTables, if set, selects the names of the tables that such a transaction has
	// used, and whose rows of that state are gone.
	ReplacedTables string
	// LocksFirst says that such tables cannot be told, so all that are to be read are locked beforehand.
	LocksFirst bool
	// DeclaresCursors says that a statement can be left half read only by DECLARE and FETCH.
	DeclaresCursors bool
	// SurvivesErrors says that a transaction goes on after a permanent error, with no savepoint.
	SurvivesErrors bool
}

// A Query is a table or a user's query that is being read.
type Query struct {
	// With starts every statement, and names the rows tranche_source.
	With string
	Args []any
	// Table is nil unless the query is all of one.
	Table   *Table
	Columns []QueryColumn
}

// A QueryColumn has the name and type that the driver reports.
type QueryColumn struct {
	Name, Type string
	// Scale is a decimal's.
	Scale int64
	Form  *Form
}

// NamesOf lists the columns' names.
func NamesOf(columns []QueryColumn) []string {
	return formatEach(columns, func(c QueryColumn) string { return c.Name })
}

// TableWriter is what a [WritableDialect] knows about writing users' tables. Package
// connector/table decides what is done when, and the dialect how.
type TableWriter interface {
	// CanonicalName returns one text for all the ways to write a table's name, before
	// and after the table is created.
	CanonicalName(ctx context.Context, tx Tx, name string) (string, error)
	// Neighbors lists the tables and views of every schema whose names have from shortest to
	// longest characters. Partitions and the database's own tables are left out.
	Neighbors(ctx context.Context, tx Tx, of TableName, shortest, longest int) ([]Neighbor, error)
	// ColumnType returns the type of a new table's column, or refuses the column.
	ColumnType(column row.Column) (string, error)
	// ErrorDetails reads an error from a write to a user's table.
	ErrorDetails(err error) ErrorDetails
	Loader(Load) Loader
}

// A Neighbor is a table that exists, as seen from the name of another.
type Neighbor struct {
	Schema, Name string
	// Near says that it is in the schema where the other is, or would be created.
	Near bool
}

// Lineage is a table with the others that hold or show its rows.
type Lineage struct {
	// Name, Parents and Children are those of a ledger.Table.
	Name              string
	Parents, Children []string
	// Unlogged says that a crash would take some of its rows.
	Unlogged bool
	// Storage changes when TRUNCATE, or anything else, replaces the files of its rows.
	// It is empty if the database does not tell.
	Storage string
}

// ErrorDetails are what an error says beyond its [Diagnosis]. Any may be zero.
type ErrorDetails struct {
	// Message is the error's text with the key or row at fault, and Advice the next step.
	Message, Advice string
	// ForeignKey and Unique say which kind of constraint has refused a row.
	ForeignKey, Unique bool
	// Unfit says that the statement needs what the database or the role lacks, such as a function.
	Unfit bool
}

// A Loader carries out a [Load]. Its methods are in the order of a step's life.
type Loader interface {
	GroupLoader
	KeyLoader

	HelperRights(ctx context.Context) (HelperRights, error)
	// SharedHelper is only for a plan with a [SharedPlan].
	SharedHelper() SharedHelper
	// PlanOrder finds what makes records depend on each other: it sets the plan's
	// SelfKeys, Ordered and Counter.
	PlanOrder(ctx context.Context, table *Table) (StagingObstacles, error)
	// PlanWrites completes the plan, once it is known whether rows are staged. It refuses
	// a table that cannot be written so, and warns of one for which less is promised.
	PlanWrites(ctx context.Context, table *Table, warn func(message errs.Setting, attributes ...any)) error
	Statements() Statements
	// CreateKeys returns the DDL of the keys table, in which an upsert that is not staged
	// notes the positions of its keys, so that the last record of a key wins in any order.
	CreateKeys(table *Table) []string
	// Identify returns what tells the table from a later one: its ID, or if it has none, a
	// mark that it is given now.
	Identify(ctx context.Context, table *Table) (TableIdentity, error)
	// ResumeKeys brings the keys table up to date for a restart.
	ResumeKeys(ctx context.Context, shift Shift) error

	// Write stages, upserts or appends a batch. It blames a bad record with errs.Reject.
	Write(ctx context.Context, batch Batch) error
	// WriteParentsFirst is Write, but returns a broken SelfKey apart, as missing.
	WriteParentsFirst(ctx context.Context, batch Batch) (missing, err error)

	// Publish writes the staged rows to the table, in the input's order: all, or those in runs.
	Publish(ctx context.Context, runs ...Run) error

	// LaggingSequences returns those of the written columns that may hand out a number
	// which the table already has. It reads a bounded number of rows.
	LaggingSequences(ctx context.Context) ([]LaggingSequence, error)

	Syncer

	// The rest are for a plan that RejectsLate.

	// ExplainRefusal calls write, and explains a refusal as Write would. The caller must roll one back.
	ExplainRefusal(ctx context.Context, write func() error) error
	// WithJoinSettings calls read, which joins the staging table to itself, and tells it whether
	// any trigger or rule may act on published rows. It may roll back to the savepoint.
	WithJoinSettings(ctx context.Context, savepoint string, read func(triggered bool) error) error
}

// A LaggingSequence numbers a column that the input has filled with values of its own.
type LaggingSequence struct {
	Column string
	// CatchUp is the statement that moves the sequence past the column's values.
	CatchUp string
	// Unsure says that the role may not look, or that the table is large and has no index.
	Unsure bool
}

// StagingObstacles are what would keep a table that refers to itself from being staged.
type StagingObstacles struct {
	// InsertRules would apply to staged rows, but not to those that are written at once.
	InsertRules bool
}

// Statements are a plan's SQL for managing its table. One that a database has no need
// of is empty.
type Statements struct {
	// SchemaExists tells whether the schema $1 does.
	SchemaExists string
	// Referrers selects the other tables with a foreign key to the rows of the table $1: each
	// one's name for messages, the relative of $1 which the key names or "", and the two parts
	// of its [Lineage.Name].
	Referrers string
	// Insert is an INSERT into the written columns, up to its SELECT.
	Insert string
	// LockCreation keeps out other steps that create tables. LockTable keeps everyone out
	// of the table, and LockWriters all but its readers.
	LockCreation, LockTable, LockWriters string
	// Truncate is quicker than DELETE, but need not let readers see the old rows meanwhile.
	Truncate string
	// FindMark tells whether the mark $1 of [Loader.Identify] is on the table $2.
	FindMark, DropMark string
	// SetStageAside frees the staging table's name, and leaves its rows in OldStage.
	SetStageAside []string
	OldStage      string
	// AnyDeferred tells whether any constraint may be, where [Tx.DeferredCheck] is slow.
	AnyDeferred string
	// UpsertsTwice says that one statement can change a row more than once.
	UpsertsTwice bool
}

// A Batch is lines in the input's order.
type Batch struct {
	Lines []row.Line
	// Position is that of the record behind Lines[i].
	Position func(i int) int64
}

// A Run is the staged rows between two positions, both included.
type Run struct{ First, Last int64 }

// String returns the run as a row of VALUES.
func (r Run) String() string { return fmt.Sprintf("(%d,%d)", r.First, r.Last) }

// A Shift follows committed records to where an edit of the input has moved them.
type Shift []move

// move is a chunk.Move, which this package cannot import.
type move = struct{ From, To, Count int64 }

// ShiftOf takes the Moves of a chunk.Control.
func ShiftOf[M ~move](moves []M) (shift Shift) {
	for _, m := range moves {
		shift = append(shift, move(m))
	}
	return shift
}

// From is the first position that moves. There must be one.
func (s Shift) From() int64 {
	return slices.MinFunc(s, func(a, b move) int { return cmp.Compare(a.From, b.From) }).From
}

// Moved is the SQL for the new value of a column of positions, if any moves.
func (s Shift) Moved(column string) string {
	return "CASE " + Join(s, " ", func(m move) string {
		return fmt.Sprintf("WHEN %[1]s BETWEEN %d AND %d THEN %[1]s + (%[4]d)", column, m.From, m.From+m.Count-1, m.To-m.From)
	}) + " ELSE " + column + " END"
}

// Update returns the statement that shifts a helper table's tranche_position, or "".
func (s Shift) Update(helper string) string {
	if len(s) == 0 {
		return ""
	}
	return fmt.Sprintf("UPDATE %s SET tranche_position = %s WHERE tranche_position >= %d", helper, s.Moved("tranche_position"), s.From())
}
