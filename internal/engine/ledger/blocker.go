package ledger

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/internal/sqldb"
)

// session is what any role can see of a PostgreSQL session, and what only some can.
type session struct {
	PID         int    `db:"pid"`
	Application string `db:"application"`
	User        string `db:"role"`
	State       string `db:"state"`
	Seconds     int64  `db:"seconds"`
}

func (s session) String() string {
	if s.PID == 0 {
		return "a prepared transaction (see pg_prepared_xacts)"
	}
	text := fmt.Sprintf("pid %d (application %q, user %q", s.PID, s.Application, s.User)
	if s.State != "" {
		text += fmt.Sprintf(", %s; its transaction began %ds ago", s.State, s.Seconds)
	}
	return text + ")"
}

// Blocker describes a session, not one of this epoch's, whose lock one of the
// step's transactions is waiting for. It returns "" if there is none.
func (h StepRef) Blocker(ctx context.Context) (string, error) {
	if h.DB.Dialect != sqldb.Postgres {
		return "", nil
	}
	return sqldb.View(ctx, h.DB, func(ctx context.Context, tx sqldb.Tx) (string, error) {
		// It follows the chain of waiters, and prefers the session at its head.
		blocker, found, err := sqldb.Find[session](ctx, tx, `
			WITH RECURSIVE own AS (
				SELECT pid FROM pg_stat_activity a WHERE datname = current_database() AND `+taggedEpoch+` = $2
			), chain AS (
				SELECT pid FROM own UNION SELECT unnest(pg_blocking_pids(pid)) FROM chain
			)
			SELECT pid, coalesce(application_name, '') AS application, coalesce(usename::text, '') AS role, coalesce(state, '') AS state,
				coalesce(extract(epoch FROM clock_timestamp() - xact_start), 0)::bigint AS seconds
			FROM chain LEFT JOIN pg_stat_activity USING (pid) WHERE pid NOT IN (SELECT pid FROM own)
			ORDER BY cardinality(pg_blocking_pids(pid)), xact_start, pid LIMIT 1`, h.Step, h.Epoch)
		if !found {
			return "", err
		}
		return blocker.String(), nil
	})
}
