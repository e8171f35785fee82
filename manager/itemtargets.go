package manager

import (
	"fmt"
	"maps"
	"sync"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
)

// itemTargets keeps one item of a ForEach from replacing what another writes.
type itemTargets struct {
	mu     sync.Mutex
	byStep map[string]stepTargets
}

type stepTargets struct {
	within []ledger.Item
	// replaces is as [ledger.StepSpec.Targets].
	replaces map[string]bool
	done     bool
}

// note takes over what a step's row has.
func (t *itemTargets) note(row ledger.Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if spec := row.Spec.V; spec.Targets != nil {
		t.byStep[row.Name] = stepTargets{spec.Within, maps.Clone(spec.Targets), row.State == ledger.Done}
	}
}

// of returns what a step has claimed.
func (t *itemTargets) of(step string) map[string]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.byStep[step].replaces)
}

// claimTarget implements jobctx.WriterLink.ClaimForItem.
func (s *stepRun) claimTarget(target string, replaces bool) error {
	t := &s.targets
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, other := range t.byStep {
		otherReplaces, shared := other.replaces[target]
		if shared && (replaces || otherReplaces && !other.done) && inOtherItems(s.step.Within, other.within) {
			return errs.Refuse(fmt.Errorf("step %s writes to %s too, and one item would replace the other's records; "+
				"give each item its own, or empty a table in a task before the ForEach and have the items append", name, target))
		}
	}
	own := stepTargets{within: s.step.Within, replaces: map[string]bool{}}
	maps.Copy(own.replaces, t.byStep[s.step.Name].replaces)
	own.replaces[target] = replaces || own.replaces[target]
	t.byStep[s.step.Name] = own
	return nil
}

// inOtherItems reports whether two steps were made for different items of one ForEach.
func inOtherItems(a, b []ledger.Item) bool {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return a[i].Of == b[i].Of
		}
	}
	return false
}
