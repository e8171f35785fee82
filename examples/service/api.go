package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
)

// routes serves the API. Any replica can answer for any execution.
func (s *service) routes(life context.Context) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /jobs/{name}", func(w http.ResponseWriter, r *http.Request) {
		var id int64
		config, err := s.configOf(r)
		if err == nil {
			id, err = s.launch(r.Context(), life, config)
		}
		respond(w, http.StatusAccepted, launched{id}, err)
	})
	mux.Handle("GET /executions/{id}", byID(s.base.Repo.Execution))
	mux.Handle("GET /executions/{id}/steps", byID(s.base.Repo.Steps))
	mux.Handle("GET /executions/{id}/rejects", byID(s.firstRejects))
	mux.Handle("POST /executions/{id}/stop", byID(s.base.Repo.Stop))
	mux.Handle("POST /executions/{id}/abandon", byID(s.base.Repo.Abandon))
	return mux
}

type launched struct{ ID int64 }

var errNoJob = errors.New("no such job")

// configOf takes the parameters from the body. Those of an unfinished instance resume it.
func (s *service) configOf(r *http.Request) (manager.Config, error) {
	config := s.base
	at := slices.IndexFunc(s.jobs, func(job tranche.Job) bool { return job.Name == r.PathValue("name") })
	if at < 0 {
		return config, errNoJob
	}
	config.Job, config.Params = s.jobs[at], nil
	if err := json.NewDecoder(io.LimitReader(r.Body, 1<<20)).Decode(&config.Params); err != nil {
		return config, fmt.Errorf("%w: the body must be a JSON object of strings: %w", manager.ErrUsage, err)
	}
	return config, nil
}

func (s *service) firstRejects(ctx context.Context, id int64) ([]string, error) {
	lines := []string{}
	for reject, err := range s.base.Repo.Rejects(ctx, id) {
		if err != nil || len(lines) == 100 {
			return lines, err
		}
		lines = append(lines, fmt.Sprintf("record %d: %s", reject.Line, reject.Reason))
	}
	return lines, nil
}

func byID[T any](act func(context.Context, int64) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		answer, err := act(r.Context(), id)
		respond(w, http.StatusOK, answer, err)
	}
}

func respond[T any](w http.ResponseWriter, status int, answer T, err error) {
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // it fails only if the client has gone
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, jobrepo.ErrNoExecution), errors.Is(err, errNoJob):
		return http.StatusNotFound
	case errors.Is(err, manager.ErrUsage):
		return http.StatusBadRequest
	case errors.Is(err, manager.ErrRunning), errors.Is(err, manager.ErrComplete), errors.Is(err, manager.ErrRefused):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}
