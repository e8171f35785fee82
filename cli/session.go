package cli

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/tranche/tranche/cli/internal/metrics"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/natsd"
	"github.com/tranche/tranche/internal/store"
)

// session is one run of the command line, and what it has opened.
type session struct {
	App
	settings
	// stopping ends at the first signal, and leaving at the second.
	stopping, leaving context.Context
	// parsed says that the arguments were accepted.
	parsed bool
	log    *slog.Logger
	// screen is standard error.
	screen         *term.Screen
	jsonComplaints bool

	store   *store.Store
	conn    *nats.Conn
	metrics *metrics.Server

	// closing guards the rest, as an abandoned start-up may still open something.
	closing sync.Mutex
	closed  bool
	closers []func()
}

// onClose calls closer when the session ends, or now if it has.
func (s *session) onClose(closer func()) {
	s.closing.Lock()
	defer s.closing.Unlock()
	if s.closed {
		closer()
		return
	}
	s.closers = append(s.closers, closer)
}

func (s *session) close() {
	s.closing.Lock()
	defer s.closing.Unlock()
	s.closed = true
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

// openStore connects to the databases, once. With mustExist, a command that
// only looks leaves no empty SQLite file behind.
func (s *session) openStore(mustExist bool) (err error) {
	if s.store != nil {
		return nil
	}
	if s.store, err = store.Open(s.stopping, s.databases, mustExist); err == nil {
		s.onClose(func() { _ = s.store.Close() }) // everything that matters has committed
	}
	return err
}

// openBroker connects to --nats, or starts a broker inside this process, once.
func (s *session) openBroker() (err error) {
	switch {
	case s.conn != nil:
		return nil
	case s.nats.URL != "":
		s.conn, err = broker.Connect(s.nats, s.log)
	case s.profile != profileLocal:
		return usage("--profile %s needs --nats, the URL of a broker that managers and workers share; '%s broker' starts one", s.profile, s.Name)
	default:
		var server *natsd.Server
		if server, err = natsd.Start(natsd.Config{Shelve: true}, s.log); err != nil {
			return err
		}
		s.onClose(server.Close)
		s.conn, err = server.Connect()
	}
	if err == nil {
		s.onClose(s.conn.Close)
	}
	return err
}
