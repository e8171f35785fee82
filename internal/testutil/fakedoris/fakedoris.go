// Package fakedoris stands in for Apache Doris's stream load, on two loopback addresses. It is
// written from Doris's manual and source, and is stricter: it fails a load that leaves a
// setting to the server's defaults, and notes a label that is used for two bodies.
package fakedoris

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

// The one database, and its one user. The password needs escaping in a URL.
const (
	Database = "db"
	User     = "etl"
	Password = "hush/hush@1"
)

// Server is a frontend that is not the master, and a backend that stands in for the master too.
type Server struct {
	frontend, backend net.Listener
	servers           []*http.Server

	mu     sync.Mutex
	tables map[string]Table
	faults []Fault
	hook   func(Point)
	// labels has the last transaction of each that is not forgotten, and ended those that are over, oldest first.
	labels   map[string]*transaction
	ended    []*transaction
	keep     int
	bodies   map[string]uint64
	misuses  []string
	errorLog string
}

// Start listens on a port of 127.0.0.1, or with 0 on any.
func Start(ctx context.Context, port int) (s *Server, err error) {
	s = &Server{tables: map[string]Table{}, labels: map[string]*transaction{}, bodies: map[string]uint64{}, keep: 2000}
	var config net.ListenConfig
	if s.frontend, err = config.Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port)); err != nil {
		return nil, err
	}
	if s.backend, err = config.Listen(ctx, "tcp", "127.0.0.2:0"); err != nil {
		s.backend, err = config.Listen(ctx, "tcp", "[::1]:0") // macOS has only the first of 127/8
	}
	if err != nil {
		_ = s.frontend.Close() // the other error matters
		return nil, err
	}
	const api = "/api/" + Database
	s.serve(s.frontend, map[string]http.HandlerFunc{
		"PUT " + api + "/{table}/_stream_load": s.redirect, "GET " + api + "/{table}/_schema": s.describe, "GET " + api + "/get_load_state": s.askMaster,
	})
	s.serve(s.backend, map[string]http.HandlerFunc{
		"PUT " + api + "/{table}/_stream_load": s.load, "GET /api/_load_error_log": s.tellErrors, "GET " + api + "/get_load_state": s.tellState,
	})
	return s, nil
}

func (s *Server) serve(listener net.Listener, routes map[string]http.HandlerFunc) {
	mux := http.NewServeMux()
	for pattern, handle := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user == User && password == Password {
				handle(w, r)
			} else {
				reply(w, object{"code": http.StatusUnauthorized, "msg": "Unauthorized", "data": "Access denied for " + user})
			}
		})
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	s.servers = append(s.servers, server)
	go func() { _ = server.Serve(listener) }() // until Close
}

// Close ends the server and its connections.
func (s *Server) Close() {
	for _, server := range s.servers {
		_ = server.Close() // nothing is left to tell
	}
}

// Location is the database's URL with no user and no options.
func (s *Server) Location() string { return "doris://" + s.frontend.Addr().String() + "/" + Database }

// BackendHost is the host that loads are redirected to.
func (s *Server) BackendHost() string {
	host, _, _ := net.SplitHostPort(s.backend.Addr().String()) // it has both
	return host
}

// URL is all that a client needs. More options can be added after an &.
func (s *Server) URL() string {
	u := url.URL{Scheme: "doris", User: url.UserPassword(User, Password), Host: s.frontend.Addr().String(), Path: Database, RawQuery: "hosts=" + s.BackendHost()}
	return u.String()
}

func (s *Server) locked(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// Create adds a table, or replaces it.
func (s *Server) Create(name string, table Table) { s.locked(func() { s.tables[name] = table }) }

// Plan gives each of the next loads that have rows a fault, in place of any that were planned.
func (s *Server) Plan(faults ...Fault) { s.locked(func() { s.faults = faults }) }

// Watch has hook called at each point of a load that has rows. The load waits for it.
func (s *Server) Watch(hook func(Point)) { s.locked(func() { s.hook = hook }) }

// KeepLabels sets how many labels that have ended are remembered, from now on.
func (s *Server) KeepLabels(count int) { s.locked(func() { s.keep = count; s.forget() }) }

// AbortRunning does what a timeout would to every load that has not committed.
func (s *Server) AbortRunning() {
	s.locked(func() {
		for _, t := range s.labels {
			s.abort(t)
		}
	})
}

// Batches counts the labels that a whole body with rows has come for.
func (s *Server) Batches() (count int) {
	s.locked(func() { count = len(s.bodies) })
	return count
}

// Misuses lists what clients have done that a real server might let pass.
func (s *Server) Misuses() (misuses []string) {
	s.locked(func() { misuses = slices.Clone(s.misuses) })
	return misuses
}

type object = map[string]any

func reply(w http.ResponseWriter, answer object) {
	_ = json.NewEncoder(w).Encode(answer) // the client may be gone
}

func (s *Server) table(r *http.Request) (table Table) {
	s.locked(func() { table = s.tables[r.PathValue("table")] })
	return table
}

func (s *Server) describe(w http.ResponseWriter, r *http.Request) {
	table := s.table(r)
	if table == nil {
		reply(w, object{"code": 1, "msg": "Error", "data": "errCode = 7, detailMessage = table not found, tableName=" + r.PathValue("table")})
		return
	}
	var properties []object
	for _, c := range table.Columns() {
		properties = append(properties, c.property())
	}
	reply(w, object{"code": 0, "msg": "success", "data": object{"status": http.StatusOK, "keysType": "DUP_KEYS", "properties": properties}})
}

// onward is the request's URL on the backend's host, with the password in it.
func (s *Server) onward(r *http.Request) string {
	to := url.URL{Scheme: "http", User: url.UserPassword(User, Password), Host: s.backend.Addr().String(), Path: r.URL.Path, RawQuery: r.URL.RawQuery}
	return to.String()
}

func (s *Server) askMaster(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Location", s.onward(r))
	w.WriteHeader(http.StatusTemporaryRedirect)
}

func (s *Server) tellState(w http.ResponseWriter, r *http.Request) {
	state := "UNKNOWN"
	s.locked(func() {
		if t := s.labels[r.FormValue("label")]; t != nil {
			if state = t.state; len(t.later) > 0 {
				next := t.later[0]
				t.later = t.later[1:]
				s.move(t, next)
			}
		}
	})
	reply(w, object{"code": 0, "msg": "success", "data": state})
}

func (s *Server) tellErrors(w http.ResponseWriter, _ *http.Request) {
	s.locked(func() { fmt.Fprint(w, s.errorLog) })
}

// redirect reads no body, and puts the password into its answer.
func (s *Server) redirect(w http.ResponseWriter, r *http.Request) {
	switch fault := s.takeFault(r, FrontendFails, FrontendIsBusy, NotJSON, BadLocation); {
	case r.Header.Get("Expect") != "100-continue":
		s.noteMisuse("a load has no Expect")
		reply(w, object{"status": "FAILED", "msg": "There is no 100-continue header"})
	case fault == FrontendFails:
		reply(w, object{"status": "FAILED", "msg": "No backend load available for " + User + ":" + Password})
	case fault == FrontendIsBusy:
		w.WriteHeader(http.StatusServiceUnavailable)
	case fault == NotJSON:
		fmt.Fprint(w, "<html>")
	default:
		if w.Header().Set("Location", s.onward(r)); fault == BadLocation {
			w.Header().Set("Location", "http://"+User+":"+Password+"@"+s.BackendHost()+":port/")
		}
		s.sendRedirect(w)
	}
}

// sendRedirect then waits for the client to hang up, with no body sent.
func (s *Server) sendRedirect(w http.ResponseWriter) {
	conn, stream, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	fmt.Fprintf(conn, "HTTP/1.1 307 Temporary Redirect\r\nLocation: %s\r\nContent-Length: 0\r\n\r\n", w.Header().Get("Location"))
	if _, err := stream.ReadByte(); err == nil {
		s.noteMisuse("the frontend was sent a body")
	}
}

func (s *Server) noteMisuse(misuse string) {
	s.locked(func() { s.misuses = append(s.misuses, misuse) })
}
