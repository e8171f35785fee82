package sqldb

import (
	"context"
	"net/netip"
	"runtime"
	"time"

	"github.com/tranche/tranche/internal/sqldb/postgres/conninfo"
)

// Turns keeps the number of large COPYs down to that of the server's CPUs. More
// only preempt each other while they hold the locks on the WAL and on the
// table's end, and leave CPUs idle. A nil Turns makes nobody wait.
type Turns chan struct{}

// LocalTurns returns the turns for a server on this machine.
func LocalTurns() Turns { return make(Turns, max(runtime.NumCPU(), 2)) }

// turnWait is all that a turn is worth. Whoever takes longer is waiting for
// something other than a CPU, perhaps for a lock of the next in line.
const turnWait = 100 * time.Millisecond

// Await waits for a turn, but not for long, and returns the function that ends it.
func (t Turns) Await(ctx context.Context) (done func()) {
	if t != nil {
		select {
		case t <- struct{}{}:
			return func() { <-t }
		case <-time.After(turnWait):
		case <-ctx.Done():
		}
	}
	return func() {}
}

// OnThisMachine reports whether the address is of a PostgreSQL server that seems
// to share this process's CPUs.
func (a Address) OnThisMachine() bool {
	if a.Dialect != Postgres {
		return false
	}
	host := a.postgres.Servers[0].Name
	ip, _ := netip.ParseAddr(host) // a name gives the zero value
	return ip.IsLoopback() || host == "localhost" || conninfo.IsSocket(host)
}
