// Package natsd runs a NATS server with JetStream inside this process.
package natsd

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tranche/tranche/internal/engine/broker"
)

// Config says how the server runs. Its zero value opens no port.
type Config struct {
	// Host and Port are where it listens, if Host is set. Port 0 is any free one.
	Host string
	Port int
	// Store is its folder. The default is a temporary one.
	Store string
	// Token, if set, must be presented by every client.
	Token string
	// Cert and Key, if set, are the files with which it requires TLS.
	Cert, Key string
	// LocalStore, without a Host, keeps chunks' records out of the messages. See
	// broker.LocalStore.
	LocalStore bool
}

// Server is a running server.
type Server struct {
	nats       *server.Server
	logger     *slog.Logger
	temporary  string
	localStore *broker.LocalStore
}

// Start returns once the server takes connections.
func Start(c Config, logger *slog.Logger) (_ *Server, err error) {
	s := &Server{logger: logger}
	options := &server.Options{
		JetStream: true, StoreDir: c.Store, Authorization: c.Token,
		Host: c.Host, Port: c.Port, DontListen: c.Host == "",
		NoSigs: true, // or it would take SIGTERM for itself, and exit
	}
	if c.LocalStore && options.DontListen {
		s.localStore = &broker.LocalStore{}
	}
	if c.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	if c.Cert != "" || c.Key != "" {
		if options.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{CertFile: c.Cert, KeyFile: c.Key}); err != nil {
			return nil, fmt.Errorf("cannot start the broker: %w", err)
		}
	}
	if c.Store == "" { // the server's own default is shared between processes
		if s.temporary, err = os.MkdirTemp("", "tranche-broker-"); err != nil {
			return nil, fmt.Errorf("cannot start the broker: %w; set TMPDIR to a writable folder", err)
		}
		options.StoreDir = s.temporary
	}
	if s.nats, err = server.NewServer(options); err == nil {
		err = s.start()
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot start the broker: %w", err)
	}
	return s, nil
}

func (s *Server) start() error {
	log := &serverLog{logger: s.logger}
	s.nats.SetLogger(log, false, false)
	s.nats.Start() // it reports failure only to its logger
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		if fatal := log.fatal.Load(); fatal != nil {
			return *fatal
		}
		if s.nats.ReadyForConnections(100 * time.Millisecond) {
			return nil
		}
	}
	return errors.New("it did not become ready")
}

// URL is where a listening server can be reached.
func (s *Server) URL() string { return s.nats.ClientURL() }

// Connect returns a connection that uses no socket.
func (s *Server) Connect() (*nats.Conn, error) {
	return broker.Connect(broker.Address{}, s.logger, nats.InProcessServer(s))
}

// InProcessConn implements nats.InProcessConnProvider.
func (s *Server) InProcessConn() (net.Conn, error) { return s.nats.InProcessConn() }

// LocalStore implements broker.LocalStoreProvider.
func (s *Server) LocalStore() *broker.LocalStore { return s.localStore }

// Close stops the server.
func (s *Server) Close() {
	if s.nats != nil {
		if s.localStore != nil {
			// Or Shutdown would spend 50 ms on warning clients that have already left.
			_ = s.nats.DisableJetStream()
		}
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	if s.temporary != "" {
		_ = os.RemoveAll(s.temporary) // it holds no data
	}
}

type serverLog struct {
	logger *slog.Logger
	fatal  atomic.Pointer[error]
}

func (l *serverLog) Fatalf(format string, v ...any) {
	err := fmt.Errorf(format, v...)
	l.fatal.CompareAndSwap(nil, &err)
}
func (l *serverLog) Errorf(format string, v ...any) {
	l.logger.Warn("broker: " + fmt.Sprintf(format, v...))
}
func (l *serverLog) Warnf(format string, v ...any) { l.Noticef(format, v...) }
func (l *serverLog) Noticef(format string, v ...any) {
	l.logger.Debug("broker: " + fmt.Sprintf(format, v...))
}
func (*serverLog) Debugf(string, ...any) {}
func (*serverLog) Tracef(string, ...any) {}
