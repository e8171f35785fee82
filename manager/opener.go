package manager

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/cutter"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/sqldb"
)

// stepOpener does the ledger's work for a step's intake, on the reader's goroutine:
// it checks, prepares and opens the step, and then passes chunks on.
type stepOpener struct {
	*stepRun
	ctx context.Context
	// pending are the values that the reader and Check set. Open stores them.
	pending *jobctx.Values
	// found is the step as the fence left it, or as it started over.
	found ledger.Step
	input chunkstep.Input
	// namesPartitions says that the input is that of a chunk.Partitioner.
	namesPartitions bool
	fields          []string
	limit           tally.Limit
	chunks          chan cutter.Chunk

	readerLink jobctx.ReaderLink
	writerLink jobctx.WriterLink
	// onlyLateRejects says that Finish has left a truncate no record to write.
	onlyLateRejects atomic.Bool
	// unstored are the sections that the next chunk must wait for, and source is that of
	// the last one before them.
	unstored []section
	source   string

	first atomic.Pointer[chunk.Header]
	// busy says that the writer is running under the task timeout, so it is not idle.
	busy atomic.Bool
	// opened is the checkpoint that the step was opened with.
	opened atomic.Pointer[checkpoint.Checkpoint]
}

func (s *stepRun) newPlanner(ctx context.Context) *stepOpener {
	p := &stepOpener{stepRun: s, pending: s.values(), found: s.row, fields: s.row.Spec.V.ItemFields, chunks: make(chan cutter.Chunk)}
	p.writerLink.InsideUserWriter = s.step.Chunked.HasUserWriter
	if s.step.Within != nil {
		p.writerLink.ClaimForItem = s.claimTarget
	}
	scope := s.scope
	scope.Values, scope.Reader, scope.Writer = p.pending, &p.readerLink, &p.writerLink
	p.ctx = jobctx.With(ctx, scope)
	p.limit, _ = tally.ParseLimit(cmp.Or(s.tuning.SkipLimit, s.step.Chunked.SkipLimit)) // New has checked both
	if s.row.Checkpoint.V.Records() == 0 {
		p.fields = s.step.Chunked.Input.Fields()
	}
	p.input = p.chooseInput()
	p.first.Store(&chunk.Header{})
	return p
}

// makingProgress reports that the step is making progress which yields no record.
func (p *stepOpener) makingProgress() bool { return p.readerLink.Advanced() || p.busy.Load() }

func (p *stepOpener) control(tx sqldb.Tx, step *ledger.Step) *chunk.Control {
	return &chunk.Control{
		Tx: tx.Tx, StepID: step.ID, Execution: p.run.ID, Header: *p.first.Load(), Prepared: step.Prepared,
		Committed: step.Checkpoint.V.Records(), Watermark: step.Checkpoint.V.Watermark(), NoCreate: p.store.NoCreate(),
	}
}

// callHook calls one of the writer's optional methods in a fenced transaction.
func (p *stepOpener) callHook(ctx context.Context, hook chunkstep.Hook, tx sqldb.Tx, step *ledger.Step, moves ...chunk.Move) error {
	if hook == nil {
		return nil
	}
	control := p.control(tx, step)
	control.Moves = moves
	return withValues(ctx, step, func(ctx context.Context) error { return hook(ctx, control) })
}

// Check implements intake.Manager.
func (p *stepOpener) Check(first chunk.Header) (startedOver bool, err error) {
	p.first.Store(&first)
	p.busy.Store(true)
	defer p.busy.Store(false)
	fromReader := p.pending.Changes()
	if err = p.checkWriter(); !errors.Is(err, chunk.ErrStartOver) {
		return false, cmp.Or(err, p.checkPartitions(), p.checkKeyed(), p.checkPercentEscape())
	}
	if p.found.Checkpoint.V.Records() > 0 {
		p.log.Warn("starting the step over", "cause", err)
	}
	if p.found, err = p.update(p.ctx, ledger.StartOver); err != nil {
		return false, err
	}
	p.pending.Reset(jobctx.Stored{Inherited: p.inherited, Own: fromReader})
	return true, cmp.Or(p.checkWriter(), p.checkPartitions())
}

func (p *stepOpener) checkWriter() error {
	check := p.step.Chunked.Check
	if check == nil {
		return nil
	}
	return p.call(p.ctx, func(ctx context.Context) error {
		return p.retry(ctx, func(ctx context.Context) error {
			return p.owner.Look(ctx, func(ctx context.Context, tx sqldb.Tx) error {
				control := p.control(tx, &p.found)
				if control.Committed > 0 {
					written, err := ledger.Written(ctx, tx, p.found.ID)
					if control.Written = written; err != nil {
						return err
					}
				}
				return check(ctx, control)
			})
		})
	})
}

// Open implements intake.Manager.
func (p *stepOpener) Open(located checkpoint.Checkpoint, moves []chunk.Move) error {
	p.busy.Store(true)
	defer p.busy.Store(false)
	identity, unidentified := p.identifyDatabase()
	if unidentified != nil {
		return errs.Mark(errPrepare, unidentified)
	}
	spec := p.spec()
	// An external writer may have a request under way, which is safe to repeat only with
	// the same items, so its chunks are never divided.
	spec.Database, spec.Parts = identity, !p.step.Chunked.External
	spec.SkipLimit, spec.RetryLimit, spec.ItemFields = p.limit.Count, p.tuning.RetryLimit, p.fields
	spec.ChunkTimeout, spec.Rate, spec.Replaces = p.tuning.ChunkTimeout, p.tuning.Rate, p.writerLink.Replaces.Load()
	spec.ChunkRecords, spec.NamesPartitions = int64(p.readerLink.ChunkRecords), p.namesPartitions
	spec.Provisional = p.provisional()
	if p.step.Served != nil {
		jobctx.RequireRevision(p.ctx, jobctx.RevisionNightly)
	}
	stored := p.pending.Seal().Stored()
	open := func(ctx context.Context, tx sqldb.Tx, step *ledger.Step) error {
		if step.State == ledger.Open { // an earlier attempt did commit
			return nil
		}
		spec.Resumed = step.Prepared
		if p.writerLink.RejectsLate.Load() {
			if err := ledger.TrimRetained(ctx, tx, step, moves); err != nil {
				return err
			}
		}
		step.State, step.Checkpoint.V, step.Spec.V, step.Context.V = ledger.Open, located, spec, stored
		hook := p.step.Chunked.Prepare
		if step.Prepared {
			hook = p.step.Chunked.Resume
		}
		if err := p.callHook(jobctx.WithWriter(ctx, &p.writerLink), hook, tx, step, moves...); err != nil {
			return err
		}
		step.Prepared, step.Spec.V.Version = true, step.Context.V.WorkerVersion(spec.Version)
		step.Spec.V.Targets = p.targets.of(step.Name)
		return ledger.RenewWriters(ctx, tx, p.run.Token, p.run.ID, p.tuning.Lease)
	}
	err := p.whenTablesAreFree(p.ctx, func() error {
		_, err := p.update(p.ctx, open)
		return err
	})
	if errors.Is(err, ErrRefused) {
		return refusal{err}
	} else if p.adviseOnRival(err) != nil {
		return err
	}
	if p.wrote.Store(true); err != nil {
		return errs.Mark(errPrepare, err)
	}
	p.opened.Store(&located)
	return nil
}

// identifyDatabase is for workers, which might have been given a copy. Those of the embedded
// broker use this manager's own connections.
func (p *stepOpener) identifyDatabase() (sqldb.Identity, error) {
	if p.bus.LocalStore() != nil {
		return sqldb.Identity{}, nil
	}
	return retry(p.ctx, p.caller, p.ledger.Identify)
}

// errPrepare marks an error that comes before the step is open, but is a failure,
// not a refusal.
var errPrepare = errors.New("cannot open the step")

// A section is a header, with the position of the first chunk under it.
type section struct {
	header   chunk.Header
	position int64
}

// Section implements intake.Manager.
func (p *stepOpener) Section(h chunk.Header, position int64) (int64, error) {
	p.unstored = append(p.unstored, section{h, position})
	if p.Access() == partition.Granted { // a survey may need it before any chunk does
		return ledger.SectionID(h), p.storeSections()
	}
	return ledger.SectionID(h), nil
}

func (p *stepOpener) storeSections() error {
	sections := p.unstored
	if len(sections) == 0 {
		return nil
	}
	store := func(ctx context.Context, tx sqldb.Tx) error {
		previous := p.source
		for _, s := range sections {
			if err := ledger.AddSection(ctx, tx, p.owner.Step, s.header); err != nil {
				return err
			}
			if err := ledger.BeginFile(ctx, tx, p.owner.Step, previous, s.header.Source, s.position); err != nil {
				return err
			}
			previous = s.header.Source
		}
		return nil
	}
	err := p.retry(p.ctx, func(ctx context.Context) error { return p.owner.WhileOwning(ctx, store) })
	if err == nil {
		p.unstored, p.source = nil, sections[len(sections)-1].header.Source
	}
	return err
}

// upload stores a whole chunk. In a short transaction, the server would count its transfer as idle time.
func (p *stepOpener) upload(change ledger.Change) error {
	return p.retry(p.ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, sqldb.Timeout)
		defer cancel()
		_, err := p.owner.Update(ctx, change)
		return err
	})
}

// Send implements intake.Manager.
func (p *stepOpener) Send(c cutter.Chunk) error {
	if err := p.storeSections(); err != nil {
		return err
	}
	if p.writerLink.RejectsLate.Load() {
		err := p.upload(func(ctx context.Context, tx sqldb.Tx, step *ledger.Step) error {
			return ledger.RetainChunk(ctx, tx, step, c.Seq, c.Section, c.Span, c.Message)
		})
		if err != nil {
			return err
		}
	}
	c.ByReference = p.bus.LocalStore() != nil && c.Partition == nil
	if !c.ByReference && c.Partition == nil && len(c.Message) > p.bus.MaxMessage() {
		err := p.upload(func(ctx context.Context, tx sqldb.Tx, step *ledger.Step) error {
			return ledger.StoreLargeChunk(ctx, tx, step, c.Span.Start, c.Message)
		})
		if err != nil {
			return err
		}
		c.ByReference = true
	}
	select {
	case p.chunks <- c:
		return nil
	case <-p.ctx.Done():
		return p.ctx.Err()
	}
}

// message returns what is published for a chunk.
func message(c cutter.Chunk) []byte {
	if !c.ByReference {
		return c.Message
	}
	c.Span.FirstKey, c.Span.LastKey = nil, nil
	return wire.Seal(make([]byte, wire.HeaderSize), c.Head)
}

// explain says what an error from the intake means for the execution.
func (p *stepOpener) explain(err error) error {
	if err = p.signals.orInterruption(p.ctx, err); err == nil || p.ctx.Err() != nil {
		return err
	}
	logPanic(p.log, err)
	if advised := p.adviseOnRival(err); advised != nil {
		return refusal{advised}
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused
	}
	_, panicked := errors.AsType[*errs.Panic](err)
	if p.opened.Load() != nil || panicked || errors.Is(err, errPrepare) || errors.Is(err, ledger.ErrFenced) || errors.Is(err, errs.ErrUnreachable) || sqldb.Classify(err).Transient() {
		return err
	}
	if _, lost := errors.AsType[*checkpoint.LostError](err); lost && p.headerChanged() {
		err = errors.New("the input's header is not the one that the committed records were read under")
	}
	if p.found.Checkpoint.V.Records() > 0 && !errors.Is(err, errs.ErrAdvised) {
		if added := p.addedSince(p.served(p.step).Params, p.found.Spec.V); len(added) > 0 {
			return p.refuseParameters(fmt.Errorf("with the added %s, %w", strings.Join(added, " and "), err))
		}
		return p.refuseChange(err)
	}
	return refusal{err}
}

func (p *stepOpener) headerChanged() bool {
	stored, err := p.owner.Sections(p.ctx)
	return err == nil && len(stored) > 0 && !slices.ContainsFunc(stored, func(h chunk.Header) bool { return bytes.Equal(h.Bytes, p.first.Load().Bytes) })
}

// checkKeyed refuses to look for gaps between records that have no keys, and to look by
// position for those of ranges.
func (p *stepOpener) checkKeyed() error {
	committed := p.found.Checkpoint.V
	unkeyed := func(s checkpoint.Span) bool { return s.Records() > 0 && len(s.LastKey) == 0 }
	if p.input.Ranged() && (unkeyed(committed.Prefix) || slices.ContainsFunc(committed.Carried, unkeyed)) {
		return errors.New("the reader now reads by key, and did not when records were committed")
	}
	if !p.input.Ranged() && committed.Records() > 0 && committed.VacantBefore(math.MaxInt64) > 0 {
		return errors.New("the reader no longer reads by key, and did when records were committed")
	}
	return nil
}

// checkPercentEscape refuses a restart that replaces a limit in percent by a count
// which the committed rejects already exceed. Workers would notice only at the next
// reject.
func (p *stepOpener) checkPercentEscape() error {
	rejected := p.stats.counts(p.step.Name).Rejected()
	if p.found.Spec.V.SkipLimit != tally.Unbounded || rejected <= p.limit.Count {
		return nil
	}
	return errs.Errorf("%s records were rejected under a %s in percent, which has been changed to %d", humanize.Comma(rejected), errs.SkipLimit, p.limit.Count)
}

// checkPercent applies a skip limit that is a percentage of total records.
func (p *stepOpener) checkPercent(total int64) error {
	rejected := p.stats.counts(p.step.Name).Rejected()
	if !p.limit.Passed(rejected, total) {
		return nil
	}
	return errs.Errorf("%s records were rejected, which is more than %g%% of the input; see %s, and raise %s to go on",
		humanize.Comma(rejected), p.limit.Percent, errs.Setting{Flag: "'rejects'", Field: "Repo.Rejects"}, errs.SkipLimit)
}
