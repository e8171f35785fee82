package postgres

import (
	"fmt"
	"time"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

func lockFunction(mode sqldb.LockMode) string {
	if mode == sqldb.Exclusive {
		return "pg_advisory_xact_lock"
	}
	return "pg_advisory_xact_lock_shared"
}

func (Dialect) Lock(key string, mode sqldb.LockMode) string {
	return `SELECT ` + lockFunction(mode) + `(` + key + `);`
}

func (Dialect) LockRow() string    { return ` FOR NO KEY UPDATE` }
func (Dialect) SkipLocked() string { return ` FOR UPDATE SKIP LOCKED` }
func (Dialect) LimitIdle() string  { return `SET LOCAL idle_in_transaction_session_timeout = '5s';` }
func (Dialect) AllowIdle() string  { return `SET LOCAL idle_in_transaction_session_timeout = 0;` }

// deadlineKeys is where the advisory locks begin that publish deadlines: a chunk's
// transaction shares the one at this offset plus its deadline in Unix milliseconds.
// Every role can read pg_locks, while xact_start is hidden from other roles.
const deadlineKeys = 0x7472 << 48

func (d Dialect) BeginChunk(tag sqldb.Tag, locks sqldb.ChunkLocks) (begin, restore string) {
	take := fmt.Sprintf(
		`SELECT pg_advisory_xact_lock_shared(%d + %s), %s(%d), set_config('lock_timeout', '%d', true), pg_advisory_xact_lock_shared(%d);`,
		deadlineKeys+time.Until(locks.Deadline).Milliseconds(), d.UnixMillis(), lockFunction(locks.WriteMode), locks.WriteKey, locks.Wait.Milliseconds(), locks.FenceKey)
	return label(tag, "", 0) + take, `SET LOCAL lock_timeout TO DEFAULT;`
}

func (Dialect) BeginManager(tag sqldb.Tag, lockWait time.Duration) string {
	return label(tag, " m", max(lockWait, time.Millisecond)) // a name may have only 63 bytes
}

func (Dialect) LimitLockWait(wait time.Duration) string {
	return fmt.Sprintf(`SET LOCAL lock_timeout = %d;`, wait.Milliseconds())
}

// label puts the tag in the application name. It ends with a savepoint, which keeps
// the name through an error. Otherwise the server would report its loss, which
// lib/pq, in a COPY, takes for a broken connection.
func label(tag sqldb.Tag, suffix string, lockWait time.Duration) string {
	name := fmt.Sprintf("tranche %s %d%s", tag.Step, tag.Epoch, suffix)
	return fmt.Sprintf(`SET LOCAL application_name = %s; SET LOCAL lock_timeout = %d; SAVEPOINT tranche_tagged;`, pq.QuoteLiteral(name), lockWait.Milliseconds())
}

// taggedEpoch is the SQL for the epoch in the application name of session a, if
// it is in a transaction of step $1, and otherwise NULL.
const taggedEpoch = `substring(a.application_name FROM '^tranche ' || $1 || ' (\d{1,18})(?: m)?$')::bigint`
