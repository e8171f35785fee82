package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/worker/internal/attempt"
	"github.com/tranche/tranche/worker/internal/reading"
)

// step is a chunk step in one epoch, built from the ledger's spec and this
// worker's own code. A message contributes nothing to it but the ids.
type step struct {
	attempt.Step
	reading reading.Step
	// committed is the checkpoint when the step was loaded.
	committed checkpoint.Checkpoint
	spec      ledger.StepSpec
	hooks     tranche.ChunkHooks
	onPanic   func(context.Context, error) tranche.Recovery
	scope     jobctx.Scope
	log       *slog.Logger
	close     func()
	loaded    time.Time

	// section is the header that was needed last.
	section atomic.Pointer[section]
	// recordTime is what a record has taken lately, in nanoseconds, or 0.
	recordTime atomic.Int64
	// lastCommit is when this worker last committed one of its chunks.
	lastCommit atomic.Pointer[time.Time]
	// partSize is the most records that fit in the chunk timeout lately, or 0 if
	// whole chunks do.
	partSize atomic.Int64

	// held counts the tasks under way, and pausing those of them that wait for a retry
	// or the rate. blocked says that the last attempt failed through no fault of its
	// chunk, as in an outage.
	held, pausing atomic.Int64
	blocked       atomic.Bool

	// jobStopping says that the manager has confirmed a StopJob.
	jobStopping atomic.Bool

	// epoch is done once end is called: the fence has closed, or the step is unloaded.
	epoch context.Context
	end   context.CancelFunc
}

func (s *step) over() bool { return s.epoch.Err() != nil }

// whileOpen returns a context that also ends with the epoch.
func (s *step) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.epoch, cancel)
	return ctx, func() { stop(); cancel() }
}

type section struct {
	id     int64
	header chunk.Header
}

// errOpen is a failure of the step's own Open function.
var errOpen = errors.New("the step's Open function failed")

func (w *Worker) loadStep(ctx context.Context, job tranche.Job, id wire.ID) (*step, error) {
	row, err := w.ledger.Step(ctx, id.Step)
	spec := row.Spec.V
	var identity sqldb.Identity
	if err == nil && spec.Database != identity {
		identity, err = w.ledger.Identify(ctx)
	}
	switch {
	case errors.Is(err, ledger.ErrNoStep):
		return nil, errs.Errorf("its step is not in %s; give the workers the manager's %s and %s", w.ledger.DB.Location, errs.Target, errs.MetaSchema)
	case err != nil:
		return nil, fmt.Errorf("the worker cannot read its database %s: %w", w.ledger.DB.Location, err)
	case identity.Differs(spec.Database):
		return nil, errs.Errorf("%s is a copy of the database that the step was opened in; give the workers the manager's %s, or restart the manager on the copy", w.ledger.DB.Location, errs.Target)
	case row.Epoch < id.Epoch:
		return nil, errs.Errorf("%s knows nothing of execution %d, so it is an old copy or a lagging standby; give the workers the manager's %s", w.ledger.DB.Location, id.Epoch, errs.Target)
	case row.Epoch != id.Epoch || row.State != ledger.Open || spec.Job != job.Name:
		return nil, ledger.ErrFenced
	case row.Context.V.Revision() > jobctx.Revision:
		return nil, errors.New("the step uses features of a newer release of Tranche than this worker has; deploy the manager's build")
	case spec.Version != row.Context.V.WorkerVersion(job.Version):
		return nil, fmt.Errorf("the manager runs version %q of job %s, and this worker has version %q", spec.Version, job.Name, job.Version)
	}
	values, err := w.parameters(job, row)
	if err != nil {
		return nil, err
	}
	root, err := graph.Build(job, values)
	if err != nil {
		return nil, err
	}
	declared := root.ChunkStepOf(cmp.Or(spec.Step, row.Name), spec.Within)
	if declared == nil {
		return nil, fmt.Errorf("this worker's job %s has no chunk step %s; deploy the manager's build", job.Name, row.Name)
	}
	s := &step{
		Step: attempt.Step{
			Ref: w.stepRef(id), RejectTotal: row.RejectTotal(), SkipLimit: spec.SkipLimit, Chunked: declared.Chunked,
			Timeout: spec.ChunkTimeout, BulkLimiter: w.bulkLimiter,
		},
		spec: spec, hooks: declared.ChunkHooks, onPanic: job.OnPanic, loaded: time.Now(),
		log: w.log.With("job", job.Name, "execution", id.Epoch, "step", row.Name),
	}
	s.committed, s.reading = row.Checkpoint.V, reading.Step{Ref: s.Ref, Input: s.Chunked.Input, Fields: spec.ItemFields, Timeout: spec.ChunkTimeout}
	if spec.NamesPartitions {
		if s.Chunked.ByPartitions == nil {
			return nil, fmt.Errorf("the reader of step %s has no partitions in this worker; deploy the manager's build", row.Name)
		}
		s.reading.Input = s.Chunked.ByPartitions()
	}
	s.scope = jobctx.Scope{Values: jobctx.NewValues(row.Context.V).Seal(), Logger: s.log, DefaultDB: w.ledger.DB, Stop: w.Stop}
	s.scope.StopJob = func(ctx context.Context) error { return w.stopJob(ctx, s) }
	s.scope.Execution = jobctx.Execution{Job: job.Name, Instance: spec.Instance, ID: id.Epoch, Step: row.Name, Params: values.WithoutSecrets()}
	s.scope.StepWriter = s.Chunked.WriterType
	if spec.Provisional {
		s.scope.Parts = w.bus.LocalStore().Parts()
	}
	s.epoch, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.reading.Kept = new(jobctx.Kept)
	context.AfterFunc(s.epoch, s.reading.Kept.Close)
	s.held.Add(1) // for Open, which has the chunk timeout
	defer s.held.Add(-1)
	go w.monitor(ctx, s)
	if err := s.open(ctx); err != nil {
		s.end()
		return nil, err
	}
	return s, nil
}

func (w *Worker) stepRef(id wire.ID) ledger.StepRef {
	return ledger.StepRef{Ledger: w.ledger, Step: id.Step, Epoch: id.Epoch}
}

func (w *Worker) parameters(job tranche.Job, row ledger.Step) (param.Values, error) {
	given := map[string]string{}
	maps.Copy(given, row.Spec.V.Params)
	for _, p := range job.Params {
		if secret, has := w.config.Secrets[p.Name]; has && p.Role == tranche.Secret {
			given[p.Name] = secret
		}
	}
	return param.Bind(graph.Specs(job), given)
}

// open calls the step's Open function. Its context lasts as long as the step is
// in use, because the clients that it makes may keep it.
func (s *step) open(ctx context.Context) error {
	s.close = s.end
	if s.Chunked.Open == nil {
		return nil
	}
	inUse, end := context.WithCancel(jobctx.With(context.WithoutCancel(ctx), s.scope))
	opening, cancel := context.WithTimeout(ctx, s.spec.ChunkTimeout)
	defer cancel()
	keep := context.AfterFunc(opening, end)
	closer, err := errs.Await(opening, func() (func(), error) { return s.Chunked.Open(inUse) })
	if keep(); err != nil {
		end()
		return fmt.Errorf("%w: %w", errOpen, err)
	}
	s.close = func() {
		defer end()
		if s.end(); closer == nil {
			return
		}
		closing, cancel := context.WithTimeout(inUse, s.spec.ChunkTimeout)
		defer cancel()
		if err := errs.Call(closing, func() error { closer(); return nil }); err != nil {
			s.log.Error("closing the step failed", "cause", err)
		}
	}
	return nil
}

// committedWithin reports that the step was still open so recently.
func (s *step) committedWithin(period time.Duration) bool {
	last := s.lastCommit.Load()
	return last != nil && time.Since(*last) < period
}

// unpack gives each delivery its header, and its records if they came by reference.
func (s *step) unpack(ctx context.Context, group []*delivery) ([]attempt.Chunk, error) {
	headers, err := s.headersOf(ctx, group)
	if err != nil {
		return nil, err
	}
	chunks := make([]attempt.Chunk, len(group))
	for i, d := range group {
		chunks[i] = attempt.Chunk{Chunk: d.Chunk, Header: headers[d.Section], Vacant: s.committed.VacantBefore(d.Span.Start)}
		if !d.ByReference {
			continue
		}
		message, err := s.Ref.LargeChunk(ctx, d.Span.Start)
		if err != nil {
			return nil, err
		}
		if chunks[i].Chunk, err = wire.Decode(message); err != nil {
			return nil, err
		}
	}
	return chunks, nil
}

// headersOf returns the headers of a group's sections, by their ids.
func (s *step) headersOf(ctx context.Context, group []*delivery) (map[int64]chunk.Header, error) {
	ids := make([]int64, len(group))
	for i, d := range group {
		ids[i] = d.Section
	}
	return s.headers(ctx, slices.Compact(ids))
}

func (s *step) headers(ctx context.Context, ids []int64) (map[int64]chunk.Header, error) {
	if known := s.section.Load(); known != nil && len(ids) == 1 && known.id == ids[0] {
		return map[int64]chunk.Header{known.id: known.header}, nil
	}
	headers, err := s.Ref.Headers(ctx, ids)
	if last := ids[len(ids)-1]; err == nil {
		s.section.Store(&section{last, headers[last]})
	}
	return headers, err
}

// groupRoom is how many more chunks like d may share its transaction: enough to make
// one of ordinary size, if they are so quick that no other worker is left idle.
func (s *step) groupRoom(d *delivery) int {
	const maxBytes = 1 << 20
	if d.ByReference || d.Partition != nil {
		return 0
	}
	return min(maxBytes/d.Size(), s.quickChunks(d.Span.Count)) - 1
}

// quickChunks is how many chunks of so many records one transaction has time for.
func (s *step) quickChunks(records int64) int {
	const maxChunks = 128
	// Far from the database, a transaction's own round trips would use up a fixed time.
	maxTime := max(100*time.Millisecond, min(25*s.RoundTrip(), time.Second, s.Timeout/4))
	perRecord := s.recordTime.Load()
	if perRecord == 0 || s.Chunked.External || s.Chunked.Batches || s.spec.Rate > 0 || s.partSize.Load() > 0 {
		return 1
	}
	return int(min(maxChunks, int64(maxTime)/perRecord/records))
}
