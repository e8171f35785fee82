package sqldb

import "context"

// MetaTables is what it takes to keep Tranche's own tables, beyond their migrations.
type MetaTables interface {
	// HasSchemas reports whether the tables can be put in a schema of their own.
	HasSchemas() bool
	// HasUnloggedTables reports whether there are tables that a crash empties. The
	// ledger then has one, tranche_crash_marker.
	HasUnloggedTables() bool
	// Identify returns the database's identity.
	Identify(ctx context.Context, tx Tx) (Identity, error)

	// CreateMetaSchema creates the DB's MetaSchema, if it has one that is missing.
	CreateMetaSchema(ctx context.Context, tx Tx) error
	// MetaExists reports whether a table or sequence of Tranche's is there.
	MetaExists(ctx context.Context, tx Tx, name string) (bool, error)
	// DropTable returns the SQL that drops a table if it exists.
	DropTable(quoted string) string
	// DropHelpers removes the tables and indexes that a step's writers have made.
	DropHelpers(ctx context.Context, tx Tx, step string) error
	// DropSharedRows removes what a step has kept under a [SharedPlan]. Given a limit, it
	// removes a few times that many rows at most, and reports whether more may remain.
	DropSharedRows(ctx context.Context, tx Tx, step string, limit int64) (more bool, err error)
	// CommitDurably has tx, and all that has committed before it, outlast a crash, whatever
	// the server's setting.
	CommitDurably(ctx context.Context, tx Tx) error
	// Reclaim makes the room of a table's deleted rows free for new ones, if that is not so at
	// once, and the role may. It needs no transaction.
	Reclaim(ctx context.Context, db *DB, quoted string) error

	// NextID returns the SQL for a new row's id in one of Spring Batch's tables, and
	// the statement's args with any that it needs added.
	NextID(ctx context.Context, tx Tx, table string, args []any) (string, []any, error)
	// AllowDeletes removes whatever forbids deleting from the job tables, or refuses
	// with advice. With noDDL it changes nothing.
	AllowDeletes(ctx context.Context, db *DB, noDDL bool) error
}

// Identity tells a database from a dump or a copy of it, which has the same
// rows. A physical standby has its primary's.
type Identity struct {
	// Cluster identifies the server, if there is one and the role may ask.
	Cluster string `json:"cluster,omitempty"`
	// Database identifies the database within it, or the file.
	Database string `json:"database,omitempty"`
}

// Differs reports whether the two are known to be of different databases.
func (i Identity) Differs(other Identity) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(i.Cluster, other.Cluster) || differ(i.Database, other.Database)
}
