package sqldb

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/record/row"
)

// Mode says what becomes of the rows that the table already has.
type Mode int

// The modes.
const (
	Append Mode = iota
	Truncate
	Upsert
	// Sync is an Upsert that ends by deleting the rows whose keys the input lacks.
	// Only a writer has this mode: that of its [Plan] is Upsert.
	Sync
)

// Upserts reports whether rows are matched by a key.
func (m Mode) Upserts() bool { return m == Upsert || m == Sync }

func (m Mode) String() string {
	if m < Append || m > Sync {
		return fmt.Sprintf("Mode(%d)", int(m))
	}
	return [...]string{"append", "truncate", "upsert", "sync"}[m]
}

// A Plan is how a step writes a table: what the manager has decided, for the workers
// and for later launches. It is stored in the ledger, so fields may be added but not
// changed. Package connector/table begins it, and the dialect's [Loader] completes it.
type Plan struct {
	Dialect string `json:"dialect"`
	// Name is for messages. Table is for SQL, and empty until the table exists.
	Name  string   `json:"name"`
	Table string   `json:"table,omitempty"`
	Mode  Mode     `json:"mode"`
	Key   []string `json:"key,omitempty"`
	// Sync is set if the upsert ends by deleting the rows that the input lacks.
	Sync *SyncPlan `json:"sync,omitempty"`
	// Staged says that rows reach the table only in Finish, and Implicit that the
	// reason is a key to the table itself, not the user's wish.
	Staged   bool `json:"atomic,omitempty"`
	Implicit bool `json:"implicit,omitempty"`
	// RejectsLate says that publishing rejects bad records singly.
	RejectsLate bool `json:"rejectsLate,omitempty"`
	// SelfKeys are the table's foreign keys to itself.
	SelfKeys []SelfKey `json:"selfKeys,omitempty"`
	// MemberKeys are its foreign keys to the tables that are published with it.
	MemberKeys []ForeignKey `json:"memberKeys,omitempty"`
	// StagingAdvice is what the user would have to change for such a table to be staged.
	StagingAdvice string `json:"stagingAdvice,omitempty"`
	// Counter is set if such a key refers to a column that a sequence numbers.
	Counter *Counter `json:"counter,omitempty"`
	// Ordered says that in this upsert a record can free a unique value for a later one.
	Ordered bool `json:"ordered,omitempty"`
	// Given are the input's columns. Columns are the same as the table has them.
	Given     []row.Column  `json:"given"`
	Columns   []row.Column  `json:"columns,omitempty"`
	Triggered bool          `json:"triggered,omitempty"`
	Identity  TableIdentity `json:"identity"`

	// Added are those of Given that the table is yet to get, and that Columns lacks until then.
	Added []row.Column `json:"added,omitempty"`

	// Create and Shape are set if this step creates the table.
	Create   string `json:"create,omitempty"`
	Shape    string `json:"shape,omitempty"`
	Recreate bool   `json:"recreate,omitempty"`

	// The names of the helpers, whether or not they are needed.
	Stage string `json:"stage"`
	Keys  string `json:"keys"`
	Mark  string `json:"mark"`
	// Shared is set if the ledger's tables stand in for the first two.
	Shared *SharedPlan `json:"shared,omitempty"`

	// Scratch is the body of the temporary table that rows pass through, if they
	// must: in an upsert, or if the table refuses COPY.
	Scratch string `json:"scratch,omitempty"`
	// StageDDL suits the table as it is now; StageBuilt is what was run.
	StageDDL   []string `json:"stageDDL,omitempty"`
	StageBuilt []string `json:"stageBuilt,omitempty"`
	// UnloggedStage says that a crash empties the stage.
	UnloggedStage bool `json:"unloggedStage,omitempty"`
	// AnyOrder says that staged rows need not be sorted to be published.
	AnyOrder bool `json:"anyOrder,omitempty"`
	// OldRowsMayGo says that a staged row is not refused for a clash with one of the table's.
	OldRowsMayGo bool `json:"oldRowsMayGo,omitempty"`
	// Probes are the keys in which staged rows could clash with the table's.
	Probes [][]string `json:"probes,omitempty"`
	// Only keeps the probes out of the tables that inherit from this one.
	Only bool `json:"only,omitempty"`
	// ForeignKeys are checked by query as rows are staged.
	ForeignKeys []ForeignKey `json:"foreignKeys,omitempty"`
	// Omitted tells the table's own faults from a record's.
	Omitted Omitted `json:"unwritten,omitzero"`
	// Abort overrides the table's ON CONFLICT ROLLBACK.
	Abort bool `json:"abort,omitempty"`
	// WarnedIn is the execution that last logged warnings about the table.
	WarnedIn int64 `json:"warnedIn,omitempty"`
	// Rehearse says that a row can be tried on the table by itself.
	Rehearse bool `json:"rehearse,omitempty"`

	warned uint32
}

// A SelfKey is a foreign key that rows of the input can satisfy for each other. It may
// have no name.
type SelfKey struct {
	Name       string   `json:"name,omitempty"`
	Columns    []string `json:"columns"`
	Referenced []string `json:"referenced"`
	// Refers is the SQL condition that the row s refers to the row p. It is empty
	// if the input lacks some of their columns.
	Refers string `json:"refers,omitempty"`
	// Broken is the SQL condition that the table has no parent for the row s. It is
	// empty if that cannot be known.
	Broken string `json:"broken,omitempty"`
	// DeferrableName is the key's name in SQL, if it may be checked only at COMMIT.
	DeferrableName string `json:"deferrableName,omitempty"`

	// MayBeDeferred says that some key of the table is, where the catalog does not say which.
	MayBeDeferred bool `json:"mayBeDeferred,omitempty"`
	// Index lists the columns of an index to find a row's children, if the table has none.
	Index string `json:"index,omitempty"`
	// ToRowid says that the referenced column numbers the rows that leave it blank.
	ToRowid bool `json:"toRowid,omitempty"`
}

// Violation is the reason to reject a row whose parent is missing, and why it is.
func (k SelfKey) Violation(why string) error {
	name := "its foreign key"
	if k.Name != "" {
		name = fmt.Sprintf("foreign key constraint %q", k.Name)
	}
	return fmt.Errorf("the row violates %s on (%s): %s", name, strings.Join(k.Columns, ", "), why)
}

// A Counter is a column that the input lacks but refers to, and that a sequence
// numbers. A rollback gives no numbers back, so rows that are written again get
// others, and their children the wrong parents.
type Counter struct {
	Column string `json:"column"`
	// Sequence is empty if the column owns none.
	Sequence string `json:"sequence,omitempty"`
}

// A ForeignKey is checked by a query. Were the stage to repeat the constraint,
// dropping it would lock the parent's readers out, and a cascade would delete
// staged rows.
type ForeignKey struct {
	Name    string   `json:"name"`
	Parent  string   `json:"parent"`
	Columns []string `json:"columns"`
	// Broken is the SQL condition that the staged row s breaks the key.
	Broken string `json:"broken"`
}

// A TableIdentity tells a table from a later one of the same name, and from one that has
// lost rows. The dialect sets Table and Ledger, or else Marked.
type TableIdentity struct {
	Table  int64  `json:"table,omitempty"`
	Ledger string `json:"ledger,omitempty"`
	Marked bool   `json:"marked,omitempty"`
	// Truncation is the step that had last emptied the table.
	Truncation string `json:"truncation,omitempty"`
	// CrashMarker is the id of the step's crash marker. It and the rest show a loss of rows.
	CrashMarker string `json:"marker,omitempty"`
	Unlogged    bool   `json:"unlogged,omitempty"`
	Storage     string `json:"storage,omitempty"`
	// RowsSeenID is the id under which chunks note that a table with triggers has rows.
	RowsSeenID string `json:"witness,omitempty"`
}

// Omitted describes the columns that the input lacks. What goes wrong in them
// would go wrong for any record, so it fails the job and rejects none.
type Omitted struct {
	// Columns leaves out the Generated ones, which follow from the record.
	Columns   []string `json:"columns,omitempty"`
	Generated []string `json:"generated,omitempty"`
	// Constraints are those that no record can help breaking.
	Constraints []OmittedConstraint `json:"constraints,omitempty"`
	// Defaults are those that are computed, and so may fail.
	Defaults []ColumnDefault `json:"defaults,omitempty"`
	// PartialKey says that a unique index has a condition, which the database's errors leave out.
	PartialKey bool `json:"partialKey,omitempty"`
}

// An OmittedConstraint is on omitted columns only, such as Column.
type OmittedConstraint struct {
	Name   string `json:"name"`
	Column string `json:"column"`
	// Sequence is set if the constraint is a unique key that it numbers.
	Sequence string `json:"sequence,omitempty"`
}

// A ColumnDefault is the SQL that fills an omitted column.
type ColumnDefault struct {
	Column     string `json:"column"`
	Type       string `json:"type"`
	Expression string `json:"expression"`
}

// planFields is a Plan without its methods.
type planFields Plan

// storedPlan hides the table from a worker of the first release, where that would
// reject a child for coming before its parent. Finding none, it fails the job.
//
// A manager of that release would publish an unlogged stage that a crash has emptied. So
// it is shown a key that no table has, for which it refuses to resume.
type storedPlan struct {
	planFields
	ParentsFirstTable string   `json:"parentsFirstTable,omitempty"`
	UnloggedStageKey  []string `json:"unloggedStageKey,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (p *Plan) MarshalJSON() ([]byte, error) {
	stored := storedPlan{planFields: planFields(*p)}
	if p.NeedsParentsFirst() {
		stored.Table, stored.ParentsFirstTable = "", p.Table
	}
	if p.UnloggedStage {
		stored.Key, stored.UnloggedStageKey = []string{"one that only a newer release can resume"}, p.Key
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Plan) UnmarshalJSON(text []byte) error {
	var stored storedPlan
	err := json.Unmarshal(text, &stored)
	*p = Plan(stored.planFields)
	p.Table = cmp.Or(p.Table, stored.ParentsFirstTable)
	if p.UnloggedStage {
		p.Key = stored.UnloggedStageKey
	}
	return err
}

// Names lists the columns that are written.
func (p *Plan) Names() []string { return row.ColumnNames(p.Columns) }

// Writes reports whether the input has the column.
func (p *Plan) Writes(column string) bool { return slices.Contains(p.Names(), column) }

// NonKey lists the written columns that are not in the key.
func (p *Plan) NonKey() []string {
	return slices.DeleteFunc(p.Names(), func(name string) bool { return slices.Contains(p.Key, name) })
}

// Atomic reports whether the user has asked for one transaction.
func (p *Plan) Atomic() bool { return p.Staged && !p.Implicit }

// TruncatesFirst reports whether the table is emptied when the step is prepared.
func (p *Plan) TruncatesFirst() bool { return p.Mode == Truncate && !p.Atomic() }

// NeedsParentsFirst reports whether rows go straight to a table that refers to itself.
func (p *Plan) NeedsParentsFirst() bool { return len(p.SelfKeys) > 0 && !p.Staged }

// NeedsHelper reports whether there is a staging table, or a keys table.
func (p *Plan) NeedsHelper() bool { return p.Staged || p.Mode == Upsert }
