package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// maxStaging is how many steps of a joint read at once. Each has a window of its own,
// so this bounds the memory that a schema of hundreds of tables takes.
const maxStaging = 4

// A member is one of the steps that finish together.
type member struct {
	*stepRun
	// driver is set once the step has begun, and cause is how it has ended so far.
	driver *driver
	cause  error
}

// walkJoint runs steps that are found only now, and finishes them in one transaction.
func (e *execution) walkJoint(joint graph.Node, before stepResults, at walkState) (stepResults, error) {
	for _, row := range e.rows {
		if row.State == ledger.Done && row.Spec.V.Origin.Name == joint.Origin.Name {
			e.notePassed(joint.Origin)
			return before, nil
		}
	}
	e.started.Store(true)
	if err := e.signals.interruption(); err != nil {
		return before, err
	}
	ctx, cancel := context.WithCancel(e.signals.working)
	defer cancel()
	found, err := errs.Await(ctx, func() (graph.Node, error) { return joint.Find(e.scoped(ctx, nil)) })
	if errors.Is(err, ErrRefused) {
		err = refusal{errors.New(err.Error())} // which is one only if no step has written
	}
	if err != nil {
		return before, e.signals.orInterruption(ctx, ofEntry(joint.Origin, err))
	}
	members, err := e.admit(ctx, joint.Origin, found.Steps(), before, at)
	if err != nil || len(members) == 0 {
		return before, e.signals.orInterruption(ctx, err)
	}
	cause := stageAll(members)
	if cause == nil {
		cause = finishAll(members, found.Finish)
	}
	return endAll(members, before, cause)
}

// ofEntry says which step of a job file an error is of, where no member is to blame. Only
// such a step has a digest.
func ofEntry(origin ledger.Origin, err error) error {
	if err == nil || origin.Digest == "" || errors.Is(err, ErrStopped) {
		return err
	}
	return fmt.Errorf("step %s: %w", origin.Name, err)
}

// admit registers and fences the steps that the take-over could not know of, and drops what
// was staged for those that are no longer there. The members are in the order of their names.
func (e *execution) admit(ctx context.Context, origin ledger.Origin, steps []*graph.Step, before stepResults, at walkState) (members []*member, err error) {
	rows, err := e.register(ctx, steps)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		i := slices.IndexFunc(steps, func(s *graph.Step) bool { return s.Name == row.Name })
		switch {
		case i >= 0 && row.Spec.V.Origin.Name != "" && row.Spec.V.Origin.Name != origin.Name && row.Checkpoint.V.Records() > 0:
			err = refusal{fmt.Errorf("two steps are named %s; give one of them another name", row.Name)}
		case i >= 0:
			if err = e.listen(ctx, steps[i], row); err == nil {
				row, err = e.fenceStep(ctx, row)
			}
			members = append(members, &member{stepRun: e.newStepRun(steps[i], row, before, at)})
		case row.Spec.V.Origin.Name == origin.Name:
			e.log.Warn("dropping what was staged for a step that is no longer there", "step", row.Name)
			_, err = e.startOver(ctx, row)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := e.startOverIfChanged(ctx, members); err != nil {
		return nil, err
	}
	return members, e.startOverIfTooOld(ctx, members)
}

// startOverIfChanged resets the members whose commands have changed. None has published a
// row, and the mending of one often takes an option that all of them share.
func (e *execution) startOverIfChanged(ctx context.Context, members []*member) (err error) {
	for _, m := range members {
		if age, _ := m.row.Context.V.Age(); age.MayStartOver && m.checkCommand() != nil {
			e.log.Info("starting the step over, as its options have changed", "step", m.row.Name)
			if m.row, err = e.startOver(ctx, m.row); err != nil {
				return err
			}
		}
	}
	return nil
}

// stageAll commits the members' records, and starts no more of them after a failure.
func stageAll(members []*member) (cause error) {
	var running errgroup.Group
	var failed atomic.Bool
	running.SetLimit(maxStaging)
	for _, m := range members {
		running.Go(func() error {
			if !failed.Load() {
				m.cause = m.stage()
				failed.CompareAndSwap(false, m.cause != nil)
			}
			return nil
		})
	}
	_ = running.Wait() // each has its own cause
	for _, m := range members {
		cause = graver(cause, m.named(m.cause))
	}
	return cause
}

func (m *member) stage() error {
	if err := m.begin(); err != nil {
		return err
	}
	m.driver = newDriver(m.stepRun)
	return m.driver.commitAll()
}

// finishAll calls finish in the transaction that marks all the members as done.
func finishAll(members []*member, finish chunkstep.JointFinish) error {
	owners := make([]ledger.Owner, len(members))
	for i, m := range members {
		// The others may have taken long, so each input is looked at as late as can be.
		if m.cause = m.driver.verify(); m.cause != nil {
			return m.named(m.cause)
		}
		owners[i] = m.owner
	}
	var blamed atomic.Pointer[member]
	change := func(ctx context.Context, tx sqldb.Tx, steps []*ledger.Step) error {
		blamed.Store(nil)
		parts := make([]chunkstep.Member, len(members))
		for i, m := range members {
			steps[i].State, parts[i] = ledger.Done, m.inFinish(ctx, tx, steps[i], &blamed)
		}
		return finish(ctx, tx.Tx, parts)
	}
	first := members[0]
	if len(members) > 1 { // which may take long, and shows as no step's progress
		first.execution.log.Info(fmt.Sprintf("all %d steps are staged; publishing them together", len(members)))
	}
	rows, err := reportingBlockers(first.signals.working, first.stepRun, func() ([]ledger.Step, error) {
		return inUpdate(first.signals.working, first.stepRun, func(ctx context.Context) ([]ledger.Step, error) { return ledger.UpdateAll(ctx, owners, change) })
	})
	if err != nil {
		return failAll(members, blamed.Load(), err)
	}
	for i, m := range members {
		m.row = rows[i]
	}
	return nil
}

// inFinish is the member as the joint's finish sees it. One that fails is put in blamed.
func (m *member) inFinish(ctx context.Context, tx sqldb.Tx, step *ledger.Step, blamed *atomic.Pointer[member]) chunkstep.Member {
	ctx = m.scoped(ctx, nil)
	blame := func(err error) error {
		if err != nil {
			blamed.Store(m)
		}
		return err
	}
	return chunkstep.Member{
		Step:   m.step.Name,
		Call:   func(hook chunkstep.Hook) error { return blame(m.driver.callHook(ctx, hook, tx, step)) },
		Finish: func() error { return blame(m.driver.finishWriter(ctx, tx, step)) },
	}
}

// failAll closes the members after their finish has failed. It returns nil if that has
// committed all the same.
func failAll(members []*member, blamed *member, err error) (cause error) {
	for _, m := range members {
		var own error
		if blamed != nil && m != blamed {
			if errors.Is(err, errs.ErrRestage) { // the fix may be a new set of inputs
				m.noteRestage()
			}
			own = m.close(errors.New("another step could not finish"))
		} else {
			own = m.driver.failFinish(err)
		}
		if m == blamed {
			m.cause, cause = own, m.named(own)
		} else if m.unsettled || blamed == nil {
			cause = cmp.Or(cause, ofEntry(m.step.Origin, own))
		}
	}
	return cause
}

// endAll records the outcome of each member that has begun. One with no fault of its own
// gets the joint's.
func endAll(members []*member, results stepResults, cause error) (_ stepResults, err error) {
	shared := cause
	if cause != nil && !errors.Is(cause, ErrStopped) {
		firstLine, _, _ := strings.Cut(cause.Error(), "\n")
		shared = fmt.Errorf("its rows were not published: %s", firstLine)
	}
	results, err = slices.Clip(results), cause
	for _, m := range members {
		if m.id == 0 {
			continue
		}
		own := m.finish(cmp.Or(m.cause, shared))
		if m.unsettled && (err == nil || errors.Is(err, ErrStopped)) {
			err = own
		}
		results = append(results, m.result(own))
	}
	return results, err
}
