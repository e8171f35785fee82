package postgres

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb/postgres/conninfo"
)

// connectToAny dials the servers in turn, each with the kind that is wanted in its Config. It
// does not leave that to lib/pq, whose search for a standby never ends.
func connectToAny[C any](info conninfo.Info, dial func(conninfo.Server) (C, error)) (C, error) {
	if !info.PreferStandby {
		return connectToFirst(info, info.Servers[0].Config.TargetSessionAttrs, dial)
	}
	if conn, err := connectToFirst(info, pq.TargetSessionAttrsStandby, dial); err == nil {
		return conn, nil
	}
	return connectToFirst(info, pq.TargetSessionAttrsAny, dial)
}

func connectToFirst[C any](info conninfo.Info, want pq.TargetSessionAttrs, dial func(conninfo.Server) (C, error)) (none C, _ error) {
	servers := slices.Clone(info.Servers)
	if info.Shuffle {
		rand.Shuffle(len(servers), func(i, j int) { servers[i], servers[j] = servers[j], servers[i] })
	}
	var failures []error
	for _, server := range servers {
		server.Config.TargetSessionAttrs = want
		conn, err := dial(server)
		if err == nil || len(servers) == 1 {
			return conn, err
		}
		if err = fmt.Errorf("%s port %d: %w", server.Name, server.Config.Port, err); endsSearch(err) {
			return none, err
		}
		failures = append(failures, err)
	}
	return none, errors.Join(failures...)
}

// endsSearch takes a refusal as final, as libpq does, unless the server is starting or stopping.
// So is a host that only one driver can dial: the next may be a standby that lags.
func endsSearch(err error) bool {
	const cannotConnectNow = "57P03"
	var refusal interface{ SQLState() string } // either driver's
	return errors.As(err, &refusal) && refusal.SQLState() != cannotConnectNow || errors.Is(err, conninfo.ErrOnlyPQ)
}
