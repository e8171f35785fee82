package dashboard

import (
	"bytes"
	"context"
	"html/template"
	"net/http"
	"slices"
	"strconv"

	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/store/history"
)

// pages are the templates by name, each joined to the layout.
type pages map[string]*template.Template

func parsePages() pages {
	all := pages{}
	for _, name := range []string{"executions", "execution", "workers", "problem"} {
		all[name] = template.Must(template.New(name).Funcs(formats()).ParseFS(assets, "pages/layout.html", "pages/"+name+".html"))
	}
	return all
}

// layoutData is what the layout gets.
type layoutData[T any] struct {
	Name, Repository string
	Page             T
}

func page[T any](s *server, name string, answer route[T]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), getTimeout)
		defer cancel()
		if content, err := answer(ctx, r); err != nil {
			render(s, w, statusOf(err), "problem", err.Error())
		} else {
			render(s, w, http.StatusOK, name, content)
		}
	}
}

func render[T any](s *server, w http.ResponseWriter, status int, name string, content T) {
	var html bytes.Buffer
	if err := s.pages[name].ExecuteTemplate(&html, "layout", layoutData[T]{name, s.Reader.Store.Repository().Location, content}); err != nil {
		writeProblem(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // fails only if the client has gone
}

type executionsPage struct {
	executionList
	Filter   report.Filter
	Filtered bool
	Statuses []history.Status
	// Older is the address of the next page.
	Older string
	// Open are the unfinished instances, and MoreOpen says that there are others.
	Open     []card
	MoreOpen bool
}

type card struct {
	report.Summary
	Gauge gauge
}

func (s *server) executionsPage(ctx context.Context, r *http.Request) (p executionsPage, err error) {
	if p.Filter, err = filterOf(r); err != nil {
		return p, err
	}
	if p.executionList, err = s.list(ctx, p.Filter); err != nil {
		return p, err
	}
	if p.Statuses = report.Statuses(); p.More {
		older := r.URL.Query()
		older.Set("before", strconv.FormatInt(p.Executions[len(p.Executions)-1].Execution, 10))
		p.Older = "/?" + older.Encode()
	}
	if p.Filtered = p.Filter.Filter != (history.Filter{Limit: p.Filter.Limit}); !p.Filtered {
		p.Open, p.MoreOpen, err = s.cards(ctx)
	}
	return p, err
}

// cards returns unfinished instances, those that may still be moving first.
func (s *server) cards(ctx context.Context) (cards []card, more bool, err error) {
	const maxCards = 9
	open, err := s.list(ctx, report.Filter{Filter: history.Filter{Unfinished: true, Limit: defaultLimit}})
	if err != nil {
		return nil, false, err
	}
	urgency := []report.State{report.Stopped, report.Refused, report.Failed, report.Stopping, report.Running, report.Dead, report.Stuck}
	slices.SortStableFunc(open.Executions, func(a, b report.Summary) int { return slices.Index(urgency, b.State) - slices.Index(urgency, a.State) })
	for _, summary := range open.Executions[:min(maxCards, len(open.Executions))] {
		e, err := s.Reader.Find(ctx, summary.Execution)
		if err != nil {
			return nil, false, err
		}
		cards = append(cards, card{summary, gaugeOf(summary, e.Progress.V.Steps, e.Progress.V.Samples)})
	}
	return cards, len(open.Executions) > maxCards, nil
}

type executionPage struct {
	report.Report
	Gauge gauge
	Plot  plot
	Maps  []chunkMap
	// Recent are the last checkpoints, newest first.
	Recent  []report.Checkpoint
	Rejects rejectList
	// NoRejects is why the rejects could not be read.
	NoRejects string
}

// Offers reports whether an action is among those advised.
func (p executionPage) Offers(action string) bool {
	return slices.ContainsFunc(p.Next, func(a report.Advice) bool { return a.Action == action })
}

func (s *server) executionPage(ctx context.Context, r *http.Request) (p executionPage, err error) {
	const maxCheckpoints, maxRejects = 6, 20
	if p.Report, err = s.execution(ctx, r); err != nil {
		return p, err
	}
	var steps []history.StepProgress
	for _, step := range p.Steps {
		if step.Progress == nil {
			continue
		}
		steps = append(steps, *step.Progress)
		if step.Status != history.Completed && step.Progress.Chunks != "" {
			p.Maps = append(p.Maps, mapOf(*step.Progress))
		}
	}
	p.Gauge, p.Plot = gaugeOf(p.Summary, steps, p.Samples), plotOf(p.Samples)
	p.Recent = slices.Clone(p.Checkpoints[max(0, len(p.Checkpoints)-maxCheckpoints):])
	slices.Reverse(p.Recent)
	if p.Rejected > 0 {
		// The page is of use even if the target is out of reach.
		if p.Rejects, err = s.firstRejects(ctx, p.Execution, maxRejects); err != nil {
			p.NoRejects = err.Error()
		}
	}
	return p, nil
}

type workersPage struct {
	workerList
	AskedBroker bool
}

func (s *server) workersPage(ctx context.Context, r *http.Request) (workersPage, error) {
	list, err := s.workers(ctx, r)
	return workersPage{list, s.Discover != nil}, err
}
