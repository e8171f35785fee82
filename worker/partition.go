package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/worker/internal/attempt"
)

// runPartition is run for a partition, of which other workers may have committed parts.
func (t *task) runPartition(ctx context.Context) {
	t.reader = t.step.reading.New(jobctx.With(t.step.epoch, t.step.scope), t.chunks[0])
	defer t.reader.Reset()
	if t.reached == t.chunks[0].Span.Start || t.handleRepeat(ctx) {
		t.run(ctx)
	}
}

// setUpPart is setUp for a partition. It reads within its turn, as reading may be what
// kills its workers.
func (t *task) setUpPart(ctx context.Context) (end func(), err error) {
	if end, err = t.takeTurn(ctx, false); err != nil {
		return nil, err
	}
	if err = t.readPart(ctx); err == nil {
		_, err = t.awaitRate(ctx)
	}
	if err != nil {
		end()
	}
	return end, err
}

// readPart sets the records of the next attempt. After an error there are none.
func (t *task) readPart(ctx context.Context) error {
	records := max(1, t.step.spec.ChunkRecords)
	limit := records * int64(max(1, t.step.quickChunks(records)))
	limit = min(limit, cmp.Or(t.sizeLimit(), limit))
	part, err := t.reader.Part(ctx, ledger.Mark{Position: t.reached, Key: t.lastKey}, limit)
	if err != nil {
		part = t.chunks[0]
		part.Span.Vacant = part.Span.Count
	}
	t.current = []attempt.Chunk{part}
	return err
}

// catchUpWithPartition is catchUp, after which the rest is read again if the mark has moved.
func (t *task) catchUpWithPartition(ctx context.Context) (moved bool, err error) {
	mark, err := t.step.Ref.Reached(ctx, t.chunks[0].Span)
	if err != nil {
		return false, err
	}
	if mark.Position != t.reached || !bytes.Equal(mark.Key, t.lastKey) {
		t.reader.Reset()
	}
	moved, t.reached, t.lastKey = mark.Position > t.reached, mark.Position, mark.Key
	return moved, nil
}

// handleReadError leaves a partition to others if the fault may be this worker's own, and
// otherwise treats it as a failed attempt. Losing the ledger's database is none.
func (t *task) handleReadError(ctx context.Context, err error) (again bool) {
	outOfReach := errors.Is(err, partition.ErrUnreachable) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
	switch alone := t.bus.LocalStore() != nil; {
	case outOfReach && !alone:
		t.giveUp(ctx, t.step, t.group, errs.Errorf("%s: %s", t.chunks[0].Where(), errs.TextOf(err)))
	case sqldb.Classify(err) == sqldb.Unavailable && sqldb.Classify(t.step.Ref.CheckOpen(ctx)) == sqldb.Unavailable:
		return t.waitOutOutage(ctx, err)
	case attempt.Transient(err):
		return t.retry(ctx, err)
	default:
		t.failPermanently(ctx, t.group, t.failure(err))
	}
	return false
}
