package cli

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/tranche/tranche/cli/internal/metrics"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/natsd"
	"github.com/tranche/tranche/internal/listen"
	"github.com/tranche/tranche/internal/store"
)

// session is one run of the command line, and what it has opened.
type session struct {
	App
	settings
	// stopping ends at the first signal, which asks for a clean stop. leaving ends
	// at the second, which asks for an exit at once.
	stopping, leaving context.Context
	// parsed says that the arguments were accepted.
	parsed bool
	log    *slog.Logger
	// screen is standard error, and jsonErrors says that errors go there as JSON.
	screen     *term.Screen
	jsonErrors bool
	// heldLog and heldOutput keep what --quiet shows only if the command fails.
	heldLog, heldOutput *term.Held
	// data is standard output, once Stdout has given way to an export.
	data io.Writer
	// told says that an outcome has been recorded and posted.
	told atomic.Bool

	store   *store.Store
	conn    *nats.Conn
	metrics *metrics.Server
	// opened is the store for other goroutines, once it is open for writing.
	opened atomic.Pointer[store.Store]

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

// openStore connects to the databases, once. With mustExist, a missing SQLite
// file is an error, and is not created.
func (s *session) openStore(mustExist bool) (err error) {
	if s.store != nil {
		return nil
	}
	if s.store, err = store.Open(s.stopping, s.databases, mustExist); err == nil {
		s.opened.Store(s.store)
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
		if server, err = natsd.Start(natsd.Config{LocalStore: true}, s.log); err != nil {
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

func (s *session) openBus() (broker.Bus, error) {
	if err := s.openBroker(); err != nil {
		return broker.Bus{}, err
	}
	return broker.NewBus(s.conn, s.namespace)
}

// openMetrics starts listening, once, if --metrics is given.
func (s *session) openMetrics() error {
	if s.metricsAddress == "" || s.metrics != nil {
		return nil
	}
	address, err := listen.Parse(s.metricsAddress)
	if err != nil {
		return usage("--metrics: %w", err)
	}
	if s.metrics, err = metrics.Serve(s.stopping, address, s.Version, s.log); err != nil {
		return err
	}
	s.onClose(s.metrics.Close)
	s.log.Info("serving /metrics, /healthz and /readyz on " + s.metrics.URL)
	return nil
}

// reader opens the databases for a read-only command.
func (s *session) reader() (_ report.Reader, err error) {
	if s.store == nil {
		if s.store, err = store.OpenReadOnly(s.stopping, s.databases); err != nil {
			return report.Reader{}, err
		}
		s.onClose(func() { _ = s.store.Close() }) // it was only read
	}
	return s.newReader(), nil
}

func (s *session) newReader() report.Reader {
	return report.Reader{Store: s.store, Jobs: s.Jobs, Invocation: s.invocation()}
}

// invocation is how to run this program again on the same databases.
func (s *session) invocation() report.Invocation {
	return report.Invocation{Program: s.Name, DB: s.typed.DB, Target: s.typed.Target, MetaSchema: s.typed.MetaSchema, HasTarget: s.databases.Target != ""}
}
