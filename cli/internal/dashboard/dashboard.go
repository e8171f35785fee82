// Package dashboard serves the web pages and the JSON API of the ui command.
//
// Pages are rendered on the server from the reports that the API returns. One
// small script keeps them fresh and posts the operator's actions.
package dashboard

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/listen"
	"github.com/tranche/tranche/internal/store/operate"
)

//go:embed pages static
var assets embed.FS

// Config says what to show, and to whom.
type Config struct {
	// Reader is required.
	Reader report.Reader
	// Discover asks the broker who is alive. Without it, the workers shown are
	// those that running managers last heard from.
	Discover func(context.Context) ([]wire.Presence, error)
	// Logger is slog.Default() by default.
	Logger *slog.Logger

	// Address is where the server listens.
	Address listen.Address
	// Hosts are more names that requests may be addressed to.
	Hosts []string
	// Token, if set, must come with every request.
	Token string
}

const (
	readTimeout = 10 * time.Second
	// getTimeout bounds the work behind a GET, and actionTimeout that behind a
	// POST, which waits for an execution to end.
	getTimeout      = 20 * time.Second
	actionTimeout   = 2 * time.Minute
	shutdownTimeout = 3 * time.Second
)

type server struct {
	Config
	operator operate.Operator
	pages    pages
}

// New returns the handler for all pages and the API.
func New(config Config) http.Handler {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &server{Config: config, operator: operate.Operator{Store: config.Reader.Store, Logger: config.Logger}, pages: parsePages()}

	mux := http.NewServeMux()
	mux.Handle("GET /{$}", page(s, "executions", s.executionsPage))
	mux.Handle("GET /executions/{id}", page(s, "execution", s.executionPage))
	mux.Handle("GET /workers", page(s, "workers", s.workersPage))
	mux.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "static/"+r.PathValue("file"))
	})

	mux.Handle("GET /api/v1/executions", api(getTimeout, s.executions))
	mux.Handle("GET /api/v1/executions/{id}", api(getTimeout, s.execution))
	mux.Handle("GET /api/v1/executions/{id}/rejects", api(getTimeout, s.rejects))
	mux.Handle("GET /api/v1/workers", api(getTimeout, s.workers))
	mux.Handle("POST /api/v1/executions/{id}/stop", api(actionTimeout, s.stop))
	mux.Handle("POST /api/v1/executions/{id}/abandon", api(actionTimeout, s.abandon))
	return s.guard(mux)
}

// Serve answers on the listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	web := &http.Server{
		Handler:     New(config),
		ReadTimeout: readTimeout, ReadHeaderTimeout: readTimeout, IdleTimeout: time.Minute,
		WriteTimeout:   actionTimeout + readTimeout,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(cmp.Or(config.Logger, slog.Default()).Handler(), slog.LevelWarn),
	}
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(listener) }()
	select {
	case err := <-ended:
		return errors.Join(err, web.Close())
	case <-ctx.Done():
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if web.Shutdown(closing) != nil {
		return web.Close() // an action that is cut short can be asked for again
	}
	return nil
}
