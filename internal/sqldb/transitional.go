package sqldb

import (
	"context"
	"iter"

	"github.com/jmoiron/sqlx"
)

type transitional interface {
	Pick(postgres, sqlite string) string
	DropTable(quoted string) string
}

// Set by package dialects.
var (
	Postgres, SQLite Dialect
	ParseAddress     func(source string) (Address, error)
	Open             func(ctx context.Context, source string, opts Options) (*DB, error)
	CopyIn           func(ctx context.Context, tx Tx, statement string, blocks iter.Seq[[]byte]) (int64, error)
)

// DialectOf is replaced by TxOf.
func DialectOf(tx *sqlx.Tx) Dialect {
	if tx.DriverName() == "postgres" {
		return Postgres
	}
	return SQLite
}

type connKey struct{}

func withConn(ctx context.Context, conn Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// Copy is replaced by postgres.Copy.
func Copy(ctx context.Context, statement string, blocks iter.Seq[[]byte]) (int64, error) {
	conn, _ := ctx.Value(connKey{}).(Conn)
	return CopyIn(ctx, Tx{Conn: conn}, statement, blocks)
}

// Turns is replaced by BulkLimiter.
type Turns = BulkLimiter

// LocalTurns is replaced by NewBulkLimiter.
func LocalTurns() Turns { return NewBulkLimiter() }

// Await is replaced by Acquire.
func (l BulkLimiter) Await(ctx context.Context) func() { return l.Acquire(ctx) }

// OnThisMachine is replaced by LocalServer.
func (a Address) OnThisMachine() bool { return a.LocalServer }
