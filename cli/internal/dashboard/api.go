package dashboard

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/store/inspect"
)

// A route answers a request with a value, for JSON or for a template.
type route[T any] func(context.Context, *http.Request) (T, error)

func api[T any](timeout time.Duration, answer route[T]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx := r.Context()
		if r.Method == http.MethodPost {
			ctx = context.WithoutCancel(ctx) // closing the tab must not leave an action half done
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if result, err := answer(ctx, r); err != nil {
			writeProblem(w, statusOf(err), err.Error())
		} else {
			writeJSON(w, http.StatusOK, result)
		}
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has gone
}

func writeProblem(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, map[string]string{"error": message})
}

type executionList struct {
	Executions []report.Summary `json:"executions"`
	// More says that older executions pass the filter too.
	More bool `json:"more"`
}

func (s *server) executions(ctx context.Context, r *http.Request) (executionList, error) {
	f, err := filterOf(r)
	if err != nil {
		return executionList{}, err
	}
	return s.list(ctx, f)
}

func (s *server) list(ctx context.Context, f report.Filter) (executionList, error) {
	limit := f.Limit
	f.Limit++
	found, err := s.Reader.List(ctx, f)
	return executionList{found[:min(limit, len(found))], len(found) > limit}, err
}

func (s *server) execution(ctx context.Context, r *http.Request) (report.Report, error) {
	id, err := executionID(r, queryOf(r))
	if err != nil {
		return report.Report{}, err
	}
	return s.Reader.Describe(ctx, id)
}

type rejectList struct {
	Rejects []reject `json:"rejects"`
	More    bool     `json:"more"`
}

type reject struct {
	Execution int64       `json:"execution"`
	Step      string      `json:"step"`
	Source    string      `json:"source"`
	Line      int64       `json:"line"`
	Phase     tally.Phase `json:"phase"`
	Reason    string      `json:"reason"`
	// Record is for reading: it may be cut short, and is always valid text.
	Record string `json:"record"`
}

func (s *server) rejects(ctx context.Context, r *http.Request) (rejectList, error) {
	q := queryOf(r, "limit")
	limit := q.limit()
	id, err := executionID(r, q)
	if err != nil {
		return rejectList{}, err
	}
	return s.firstRejects(ctx, id, limit)
}

func (s *server) firstRejects(ctx context.Context, id int64, limit int) (rejectList, error) {
	const maxRecordLength = 1000
	list := rejectList{Rejects: []reject{}}
	e, err := s.Reader.Find(ctx, id)
	if err != nil || e.Token == "" {
		return list, err
	}
	rejects, err := inspect.FindRejects(ctx, s.Reader.Store, e)
	if err != nil {
		return list, err
	}
	for r, err := range rejects.All(ctx) {
		if list.More = len(list.Rejects) == limit; list.More || err != nil {
			return list, err
		}
		list.Rejects = append(list.Rejects, reject{r.Execution, r.Step, r.Source, r.Line, r.Phase, r.Reason, sqldb.Text(string(r.Record), maxRecordLength)})
	}
	return list, nil
}

type workerList struct {
	Workers []wire.Presence `json:"workers"`
}

func (s *server) workers(ctx context.Context, r *http.Request) (workerList, error) {
	if err := queryOf(r).err; err != nil {
		return workerList{}, err
	}
	ask := s.Discover
	if ask == nil {
		ask = s.Reader.Workers
	}
	found, err := ask(ctx)
	if statusOf(err) == http.StatusNotFound {
		err = nil // no job has run yet
	}
	return workerList{report.WithEmptyLists(found)}, err
}

func (s *server) stop(ctx context.Context, r *http.Request) (report.Report, error) {
	q, how := queryOf(r, "now"), history.Savepoint
	if q.flag("now") {
		how = history.StopNow
	}
	return s.act(ctx, r, q, "stop", func(ctx context.Context, id int64) (history.Execution, error) { return s.operator.Stop(ctx, id, how) })
}

func (s *server) abandon(ctx context.Context, r *http.Request) (report.Report, error) {
	return s.act(ctx, r, queryOf(r), "abandon", s.operator.Abandon)
}

func (s *server) act(ctx context.Context, r *http.Request, q *query, name string, action func(context.Context, int64) (history.Execution, error)) (report.Report, error) {
	id, err := executionID(r, q)
	if err != nil {
		return report.Report{}, err
	}
	s.Logger.Info("asked to "+name, "execution", id, "by", r.RemoteAddr)
	if _, err := action(ctx, id); err != nil {
		return report.Report{}, err
	}
	return s.Reader.Describe(ctx, id)
}
