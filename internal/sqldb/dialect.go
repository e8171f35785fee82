// Package sqldb runs transactions that cannot outlast their context and that the
// code inside cannot end, on any kind of database, and tells errors apart.
//
// What differs between databases is behind two interfaces: a [Dialect] can be read,
// through a [Reader], and a [WritableDialect] can also hold Tranche's own tables and
// those that jobs write to, through a [DB]. Each dialect is a package below this
// one. Package dialects lists them, opens a database by its address, and has the
// tests that every dialect must pass.
//
// [Tx.Run], [Get], [Find] and [Select] are for statements on Tranche's own tables,
// whose names they expect as "meta.name".
package sqldb

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"
)

// A Dialect is a kind of database that can be read. Its SQL must have WITH and LIMIT, and
// row comparisons unless it is a [FormAdapter]. Its values are comparable.
type Dialect interface {
	// Name is stored in plans, and is the dialect's folder in package schema.
	Name() string

	Addressing
	Diagnoser
	Syntax
	TableReader
}

// A WritableDialect is a kind of database that can also hold the ledger, the job
// tables and the tables that jobs write to. Its SQL must have $1 parameters,
// "quoted" identifiers, ON CONFLICT and RETURNING.
type WritableDialect interface {
	Dialect

	Transactions
	Expressions
	Locking
	Sessions
	MetaTables
	AdHocQueries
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
	Begin(ctx context.Context, conn Conn, opts TxOptions) (*sqlx.Tx, error)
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
	// DeferredCheck returns a function that fails if what tx has written from now on
	// would be refused at COMMIT.
	DeferredCheck(ctx context.Context, tx Tx) (check func() error, err error)
	// FailUnlessChanged returns a form of the statement that fails with the cause
	// [NoRowChanged] if it changes none, or "" if there is no such form.
	FailUnlessChanged(statement string) string
	// ExplainRollback is [ExplainRollback] for a BadData error of this dialect's.
	ExplainRollback(ctx context.Context, tx *sqlx.Tx, err error) error
}

// Expressions are the pieces of SQL that Tranche's own statements need, and that
// databases write differently. Arguments are SQL too, except those of the literals.
type Expressions interface {
	// LocalTime is the database's wall clock, without a zone.
	LocalTime() string
	// UnixMillis is the database's clock in milliseconds since 1970.
	UnixMillis() string
	// UnixMillisAt is UnixMillis for a LocalTime of this session.
	UnixMillisAt(local string) string
	// SecondsBetween is the time from one LocalTime to another.
	SecondsBetween(from, to string) string
	// Greatest is the larger of two numbers.
	Greatest(a, b string) string
	// JSONElements is a table of a JSON array's strings, in a column named value.
	JSONElements(array string) string
	// Literal quotes text, for a statement that has no arguments.
	Literal(text string) string
	// AppendBytesLiteral does the same for binary data.
	AppendBytesLiteral(sql, value []byte) []byte
}

// AdHocQueries is what it takes to run an operator's own query so that it cannot write.
type AdHocQueries interface {
	// ExplainedWrite gets the tokens of an EXPLAIN, brackets aside. It returns the
	// keyword by which that could change something in a read-only transaction, or "".
	ExplainedWrite(words []string) string
	// RestrictQuery prepares a read-only transaction for a query that may take timeout. It
	// refuses if one of calls names a function that acts outside the transaction.
	RestrictQuery(ctx context.Context, tx Tx, calls []string, timeout time.Duration) error
	// ForbidWrites returns the statements around a part of a write transaction that may
	// only read. The second must be run even after an error.
	ForbidWrites() (forbid, allow string)
	// SaveScope returns the statements that bring back, for the rest of tx, the role and the
	// meaning of table names that it has now.
	SaveScope(ctx context.Context, tx Tx) (restore []string, err error)
	// ScansBinary reports whether a []byte from a column of the type is not text.
	ScansBinary(columnType string) bool
}
