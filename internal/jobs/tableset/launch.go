package tableset

import (
	"context"
	"maps"
	"strings"
	"sync"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/param"
)

// A Launch is one run of a command with {name}. It finds its tables once, so that what is
// loaded is what was fingerprinted.
type Launch struct {
	Command Command

	mu      sync.Mutex
	members []Command
}

// Job returns the command's job as this launch runs it. With the parameters of one of its
// tables, as a worker has them, it is the job that it was.
func (l *Launch) Job() tranche.Job {
	job := l.Command.Job
	job.Steps = func(p tranche.Params) ([]tranche.Step, error) {
		if !maps.Equal(param.Values(p).Storable(), l.Command.Params.Storable()) {
			return l.Command.Job.Steps(p)
		}
		step := together([]Command{l.Command}, checks.Options{}, l.expand)
		return []tranche.Step{graph.Entry{Origin: ledger.Origin{Name: job.Name}, Of: step}}, l.Command.CheckPattern()
	}
	if l.Command.readsFiles() {
		job.Fingerprint = l.fingerprint
	}
	return job
}

func (l *Launch) expand(ctx context.Context) (_ []Command, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.members == nil {
		l.members, err = expandInJob(ctx, l.Command)
	}
	return l.members, err
}

// fingerprint identifies a load by all of its files' digests and their tables.
func (l *Launch) fingerprint(ctx context.Context, _ tranche.Params) (all tranche.Fingerprint, err error) {
	members, err := l.expand(ctx)
	var contents strings.Builder
	for _, m := range members {
		one, err := m.files.Job(m.Job).Fingerprint(ctx, tranche.Params(m.Params))
		if err != nil {
			return all, err
		}
		contents.WriteString(one.Content + "\n")
		all.Replaces = one.Replaces
	}
	all.Content = location.DigestOf(contents.String())
	return all, err
}

// Admit refuses to start an append that would repeat a file.
func (l *Launch) Admit(ctx context.Context) error {
	if !l.Command.readsFiles() {
		return nil
	}
	members, err := l.expand(ctx)
	for _, m := range members {
		if err := m.files.Admit(ctx, m.Params, jobctx.From(ctx).DefaultDB); err != nil {
			return err
		}
	}
	return err
}
