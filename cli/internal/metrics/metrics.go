// Package metrics serves a process's Prometheus metrics, health and readiness.
// Everything is read when it is asked for, so jobs pay nothing for it.
package metrics

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tranche/tranche/internal/listen"
)

// Server is the endpoints. A nil Server is off: its Add methods do nothing.
type Server struct {
	// URL is where it listens.
	URL  string
	http *http.Server

	mu         sync.Mutex
	components map[*component]struct{}
}

// component is a manager, worker or standby in this process.
type component struct {
	// whyNotReady says why it is not ready, or is "" if it is.
	whyNotReady func() string
	collect     func(*scrape)
}

// Serve listens until Close.
func Serve(ctx context.Context, address listen.Address, version string, log *slog.Logger) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w; give --metrics another address", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String(), components: map[*component]struct{}{}}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s, version}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	const timeout, maxScrapes = 10 * time.Second, 8
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", s.answerReady)
	s.http = &http.Server{
		Handler: routes, ReadTimeout: timeout, WriteTimeout: timeout, IdleTimeout: time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	go s.http.Serve(listener) //nolint:errcheck // it ends at Close
	return s, nil
}

// Close stops listening.
func (s *Server) Close() { _ = s.http.Close() }

func (s *Server) add(m component) (remove func()) {
	if s == nil {
		return func() {}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.components[&m] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.components, &m)
	}
}

func (s *Server) list() []*component {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.components))
}

func (s *Server) answerReady(w http.ResponseWriter, _ *http.Request) {
	components := s.list()
	if len(components) == 0 {
		http.Error(w, "nothing is running", http.StatusServiceUnavailable)
		return
	}
	for _, m := range components {
		if why := m.whyNotReady(); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
			return
		}
	}
	fmt.Fprintln(w, "ok")
}
