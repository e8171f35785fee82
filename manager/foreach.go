package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/jmoiron/sqlx"
	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/jobctx"
)

const (
	// itemsValue is the list, in the context of the ForEach's own step.
	itemsValue = ".items"
	// maxItems bounds the steps whose counts a manager keeps up to date.
	maxItems = 1000
	// maxFailuresInARow keeps a fault that all items share, such as having no workers, from being met by each in turn.
	maxFailuresInARow = 5
)

// runList is the step that fixes a ForEach's items for the instance.
func (s *stepRun) runList() error {
	ctx := s.signals.working
	items, err := call(s.scoped(ctx, s.values().Seal()), s.caller, s.step.List)
	if err == nil {
		err = checkItems(items)
	}
	if err != nil {
		return err
	}
	return s.runTask(ctx, func(ctx context.Context, _ *sqlx.Tx) error { return jobctx.Set(ctx, itemsValue, items) })
}

func checkItems(items []string) error {
	if len(items) > maxItems {
		return fmt.Errorf("List has returned %d items, and the limit is %d; for more, give one step a chunk.Partitioner", len(items), maxItems) //nolint:staticcheck // a field's name
	}
	seen := map[string]bool{}
	for _, item := range items {
		switch {
		case seen[item]:
			return fmt.Errorf("%q is listed twice, which would repeat its records", item)
		case !utf8.ValidString(item) || strings.ContainsRune(item, 0):
			return fmt.Errorf("%q is not text in UTF-8, so it cannot be remembered", item)
		}
		seen[item] = true
	}
	return nil
}

// walkForEach adds one result to before, which sums up those of all the items.
func (e *execution) walkForEach(node graph.Node, before stepResults, at walkState) (stepResults, error) {
	list := e.newStepRun(node.Children[0].Step, at.rows[node.Children[0].Step.Name], before, at)
	if err := list.runUnlessDone(); err != nil {
		return append(slices.Clip(before), list.result(err)), err
	}
	items, _ := jobctx.Get[[]string](jobctx.WithValues(context.Background(), list.values()), itemsValue)
	bodies, err := e.expand(node, items, &at)
	if err != nil {
		err = list.named(err)
		return append(slices.Clip(before), list.result(err)), err
	}
	results, cause := e.walkItems(bodies, node.Limit, before, at)
	var counts tally.Counts
	for _, result := range results {
		counts = counts.Plus(result.counts)
	}
	return append(slices.Clip(before), stepResult{list.step.Declared, outcomeOf(e.store.Worded(cause), counts), counts, results.entries()}), cause
}

// expand builds the steps of every item before any runs, and puts their rows in at.
func (e *execution) expand(node graph.Node, items []string, at *walkState) (bodies []graph.Node, err error) {
	var steps []*graph.Step
	for _, item := range items {
		body, err := node.Each(item)
		if err != nil {
			return nil, err
		}
		bodies, steps = append(bodies, body), append(steps, body.Steps()...)
	}
	rows, err := e.register(e.signals.working, steps)
	at.rows = map[string]ledger.Step{}
	for _, row := range rows {
		at.rows[row.Name] = row
	}
	for _, step := range steps {
		// The take-over has fenced all but those that a frozen manager has added since.
		if row := at.rows[step.Name]; err == nil && row.Epoch != e.run.ID {
			at.rows[step.Name], err = e.fenceStep(e.signals.working, row)
		}
	}
	return bodies, e.signals.orInterruption(e.signals.working, err)
}

// walkItems goes on past an item that fails. Its results are in the items' order.
func (e *execution) walkItems(bodies []graph.Node, limit int, before stepResults, at walkState) (_ stepResults, cause error) {
	results := make([]stepResults, len(bodies))
	var running errgroup.Group
	var mu sync.Mutex
	var begun, failed, failedInARow int
	mayBegin := func() bool {
		mu.Lock()
		defer mu.Unlock()
		if failedInARow >= maxFailuresInARow || cause != nil && (e.unfenced.Load() || e.signals.interruption() != nil) {
			return false
		}
		begun++
		return true
	}
	running.SetLimit(limit)
	for i, body := range bodies {
		running.Go(func() error {
			if !mayBegin() {
				return nil
			}
			done, err := e.walkItem(body, before, at)
			mu.Lock()
			defer mu.Unlock()
			results[i], cause = done[len(before):], graver(cause, err)
			if err == nil && failedInARow < maxFailuresInARow {
				failedInARow = 0
			} else if err != nil && !errors.Is(err, ErrStopped) {
				failed, failedInARow = failed+1, failedInARow+1
			}
			return nil
		})
	}
	_ = running.Wait() // each has its own cause
	if failed > 1 {
		cause = fmt.Errorf("%d of %d items have failed, and %d were not begun; the first: %w", failed, len(bodies), len(bodies)-begun, cause)
	}
	return slices.Concat(results...), cause
}

// walkItem listens for replies only while the item's steps run.
func (e *execution) walkItem(body graph.Node, before stepResults, at walkState) (stepResults, error) {
	for _, step := range body.Steps() {
		if row := at.rows[step.Name]; step.Chunked != nil && row.State != ledger.Done {
			if err := e.listen(e.signals.working, step, row); err != nil {
				return before, e.signals.orInterruption(e.signals.working, err)
			}
			defer e.stopListening(step.Name)
		}
	}
	return e.walk(body, before, at)
}
