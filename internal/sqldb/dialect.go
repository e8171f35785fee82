package sqldb

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// A Dialect is a kind of database that can be read. Its values are comparable.
type Dialect interface {
	// Name is stored in plans, and is the dialect's folder in package schema.
	Name() string

	Addressing
	Diagnoser
	Syntax
	TableReader
	transitional
}

// A WritableDialect is a kind of database that can also hold the ledger, the job
// tables and the tables that jobs write to. Its SQL must have $1 parameters,
// "quoted" identifiers, ON CONFLICT and RETURNING.
type WritableDialect interface {
	Dialect

	Transactions
	Expressions
	MetaTables
	TableWriter
}

// Addressing is how a user names a database.
type Addressing interface {
	// Accepts reports whether source is meant for this dialect, even if it is malformed.
	Accepts(source string) bool
	// ParseAddress reads a source that the dialect accepts. Its errors never repeat
	// source, which may hold a password.
	ParseAddress(source string) (Address, error)
}

// Address says where a database is.
type Address struct {
	Dialect Dialect
	// Location names the database without user or password, so it is safe to
	// print and to store. Two addresses with one Location are one database.
	Location string
	// IsFile says that Location is a path, and that no server is involved.
	IsFile bool
	// LocalServer says that a server seems to share this process's CPUs.
	LocalServer bool
	// NewBackend prepares to connect.
	NewBackend func(Options) (Backend, error)
}

// A Backend is a dialect's half of an open database.
type Backend interface {
	// Pool returns the connections. Each must have been through [Guard].
	Pool() *sqlx.DB
	// Init makes the first contact, before anything else uses r.
	Init(ctx context.Context, r *Reader) error
	// Begin starts a transaction in which each statement sees all that was committed
	// before it. After an error the connection is dropped.
	Begin(ctx context.Context, conn Conn, readOnly bool) (*sqlx.Tx, error)
}

// A TextEscaper is a [Backend] whose database may be unable to store some
// characters, which Tranche's own tables must hold all the same.
type TextEscaper interface {
	// EscapeText returns the arguments with which a statement's text is escaped on
	// the way in, and restored on the way out.
	EscapeText(args []any) []any
}

// A Diagnoser understands a driver's errors.
type Diagnoser interface {
	// Diagnose reports false unless err wraps an error of this dialect's driver.
	Diagnose(err error) (Diagnosis, bool)
}

// Syntax is as much of a dialect's grammar as it takes to tell statements apart.
type Syntax interface {
	Lexer() *Lexer
	// OpensBody reports whether a CREATE statement goes on past its first semicolon,
	// as a trigger's or a function's may. It gets the tokens up to there, in upper case.
	OpensBody(words []string) bool
}

// Transactions is how a dialect's write transactions behave.
type Transactions interface {
	// SingleWriter reports whether a write transaction excludes all others.
	SingleWriter() bool
	// LimitIdle has the database end tx, and free its locks, if this process freezes.
	LimitIdle(ctx context.Context, tx Tx) error
	// DeferredCheck returns a function that fails if what tx has written from now on
	// would be refused at COMMIT.
	DeferredCheck(ctx context.Context, tx Tx) (check func() error, err error)
	// ExplainRollback is [ExplainRollback] for a BadData error of this dialect's.
	ExplainRollback(ctx context.Context, tx *sqlx.Tx, err error) error
}

// Expressions are the pieces of SQL that Tranche's own statements need, and that
// databases write differently. Arguments and results are SQL.
type Expressions interface {
	// LocalTime is the database's wall clock, without a zone.
	LocalTime() string
	// UnixMillis is the database's clock in milliseconds since 1970.
	UnixMillis() string
}

// MetaTables is what it takes to create and remove Tranche's own tables.
type MetaTables interface {
	// HasSchemas reports whether the tables can be put in a schema of their own.
	HasSchemas() bool
	// DropTable returns the SQL that drops a table if it exists.
	DropTable(quoted string) string
}
