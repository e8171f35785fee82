package attempt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/tranche/tranche/internal/engine/bisect"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// commit writes in the chunks' transaction. It takes more care each time that
// the target refuses a record without it being clear which: first it writes
// everything at once, then through a sieve or piece by piece under savepoints, and
// then it also checks deferred constraints after each piece.
//
// After a deadlock or a lock timeout it writes again with the step's other chunks
// locked out. Only a second one, which an outsider caused, is an error.
func (a *attempt) commit(ctx context.Context) error {
	claims, rejects := slices.Clone(a.claims), len(a.rejects)
	bisecting, exclusive := a.refusals.ExpectsRefusal(), a.contention.exclusive()
	for {
		deferred, timeLeft := bisecting && a.deferred.Load(), a.timeLeft
		var reachedCommit atomic.Bool
		err := a.transact(ctx, exclusive, func(ctx context.Context, tx sqldb.Tx) error {
			err := a.writeAll(ctx, tx, bisecting, deferred)
			reachedCommit.Store(err == nil)
			return err
		})
		_, placed := errors.AsType[*RecordError](err)
		switch {
		case err == nil:
			a.refusals.Observe(len(a.kept), len(a.rejects)-rejects)
			return nil
		case ledger.LostToLock(err) && !exclusive:
			a.contention.observe()
			exclusive, a.timeLeft = true, timeLeft
		case placed || !blamesRecord(err) || deferred || bisecting && !reachedCommit.Load():
			return err
		default:
			if bisecting = true; reachedCommit.Load() {
				a.deferred.Store(true)
			}
		}
		for i := range claims {
			claims[i].Counts.Rollbacks++
		}
		a.claims, a.rejects = slices.Clone(claims), a.rejects[:rejects]
	}
}

func (a *attempt) writeAll(ctx context.Context, tx sqldb.Tx, bisecting, deferred bool) error {
	tx.Hints.Piecewise, tx.Hints.BulkLimiter = bisecting, a.BulkLimiter
	claims := a.claims
	tx.Hints.SameChunk = func(first, second int64) bool {
		return slices.ContainsFunc(claims, func(c ledger.Claim) bool { return c.Span.Start <= first && second < c.Span.End() })
	}
	var err error
	if bisecting {
		err = a.bisectUnderSavepoints(ctx, tx, deferred)
	} else {
		err = a.write(ctx, tx, 0, len(a.kept))
	}
	if err != nil {
		return err
	}
	if err := a.storeRejects(ctx, tx); err != nil {
		return err
	}
	return a.noteSkipped(ctx, tx)
}

// errSifted ends a bisection whose remaining records the writer has sorted out.
var errSifted = errors.New("sifted")

func (a *attempt) bisectUnderSavepoints(ctx context.Context, tx sqldb.Tx, deferred bool) (err error) {
	check := func() error { return nil }
	if deferred {
		if check, err = tx.DeferredCheck(ctx); err != nil {
			return err
		}
	}
	if err := tx.Run(ctx, `SAVEPOINT tranche_piece`); err != nil {
		return err
	}
	// With no skip limit, the first bad record is all that is sought.
	maySift := a.SkipLimit > 0 && int(a.itemCount()) == len(a.kept)
	err = bisect.Write(len(a.kept), a.refusals.PieceSize(len(a.kept)), func(from, to int) (*bisect.Refusal, error) {
		if maySift && a.sifting.Load() != nil {
			maySift = false
			if err := a.sift(ctx, tx, from, deferred); err != nil {
				return nil, err
			}
		}
		err := a.write(ctx, tx, from, to)
		if err == nil {
			err = sqldb.WithDetail(check())
		}
		switch {
		case err == nil:
			return nil, tx.Run(ctx, `RELEASE tranche_piece; SAVEPOINT tranche_piece`)
		case blamesRecord(err):
			return a.refusal(err, from, to), tx.Run(ctx, `ROLLBACK TO tranche_piece`)
		}
		return nil, err
	}, a.rejectKept)
	if errors.Is(err, errSifted) {
		err = nil
	}
	for _, claim := range a.claims {
		if err == nil && claim.Counts.WriteSkips > 0 {
			err = a.Ref.Recount(ctx, tx, claim)
		}
	}
	return err
}

// sift has the writer single out the bad records from one on, and then returns errSifted.
// Whatever else the writer fails with is left for the bisection to meet and explain.
func (a *attempt) sift(ctx context.Context, tx sqldb.Tx, from int, deferred bool) error {
	sieve := &sqldb.Sieve{Limit: a.SkipLimit - int64(len(a.rejects)), Deferred: deferred, Screen: *a.sifting.Load()}
	tx.Hints.Sieve = sieve
	err := a.write(ctx, tx, from, len(a.kept))
	tx.Hints.Sieve = nil
	switch {
	case Transient(err):
		return err
	case err != nil:
		jobctx.Logger(ctx).DebugContext(ctx, "singling out bad records in pieces", "cause", err)
		return tx.ExecAll(ctx, `ROLLBACK TO tranche_piece`)
	}
	a.sifting.Store(new(sieve.Screen))
	slices.SortFunc(sieve.Refused, func(a, b sqldb.Refused) int { return cmp.Compare(a.Position, b.Position) })
	for _, refused := range sieve.Refused {
		i := sort.Search(len(a.kept), func(i int) bool { return a.kept[i].position >= refused.Position })
		if err := a.rejectKept(i, refused.Err); err != nil {
			return err
		}
	}
	return errSifted
}

// write hands the items of kept records [from, to) to the writer.
func (a *attempt) write(ctx context.Context, tx sqldb.Tx, from, to int) error {
	if from == to {
		return nil
	}
	first, count := a.itemsOf(from, to)
	err := a.output.Write(ctx, first, first+count, a.batchInfo(tx, first))
	// A user's writer might keep a record that the one inside it leaves out.
	if tx.Hints.Sifts && !a.Chunked.HasUserWriter {
		a.sifting.CompareAndSwap(nil, &sqldb.Screen{})
	}
	return a.place(err)
}

// itemsOf returns the first of the items of kept records [from, to), and their number.
func (a *attempt) itemsOf(from, to int) (first, count int) {
	return int(a.kept[from].from), int(a.kept[to-1].to - a.kept[from].from)
}

// batchInfo describes a batch that starts with the given item.
func (a *attempt) batchInfo(tx sqldb.Tx, first int) chunkstep.BatchInfo {
	return chunkstep.BatchInfo{
		Tx:       tx.Tx,
		Position: func(i int) int64 { return a.kept[a.recordOf(first+i)].position },
		Key:      func(i int) string { return a.key(first + i) },
	}
}

// place says where the record is that a writer has failed at, unless it is rejected.
func (a *attempt) place(err error) error {
	at, ok := errors.AsType[*errs.AtRecord](err)
	if !ok || blamesRecord(err) {
		return err
	}
	i := slices.IndexFunc(a.kept, func(s keptRecord) bool { return s.position == at.Position })
	if i < 0 {
		return err
	}
	return &RecordError{Place: a.chunks[a.kept[i].chunk].placeOf(at.Position, a.kept[i].line), Err: err}
}

// recordOf returns the index of the kept record that an item came from.
func (a *attempt) recordOf(item int) int {
	if int(a.itemCount()) == len(a.kept) {
		return item
	}
	return sort.Search(len(a.kept), func(i int) bool { return int(a.kept[i].to) > item })
}

func (a *attempt) key(item int) string {
	s := a.kept[a.recordOf(item)]
	// Positions in ranges differ from one execution to the next, but the count of records does not.
	c := a.chunks[s.chunk]
	place := fmt.Appendf(nil, "%s %d %d ", a.Ref.Step, s.position-c.Vacant, item-int(s.from))
	if c.Vacant > 0 && c.Section != ledger.NoSection { // each named partition counts from 0
		place = fmt.Appendf(place, "%d ", c.Section)
	}
	sum := sha256.Sum256(append(place, s.bytes...))
	return hex.EncodeToString(sum[:16])
}

// refusal takes the hints from a writer's complaint about kept records [from, to).
func (a *attempt) refusal(err error, from, to int) *bisect.Refusal {
	refusal := &bisect.Refusal{Err: err}
	first, count := a.itemsOf(from, to)
	named, _ := errs.NamedRejections(err, count)
	for _, rejection := range named {
		refusal.Suspects = append(refusal.Suspects, a.recordOf(first+rejection.Item))
	}
	if rejection, ok := errors.AsType[*errs.Rejection](err); ok && rejection.Before > 0 {
		refusal.Before = a.recordOf(first+rejection.Before-1) + 1
	}
	return refusal
}

func (a *attempt) rejectKept(i int, err error) error {
	s := a.kept[i]
	a.claims[s.chunk].Counts.Written--
	place := a.chunks[s.chunk].placeOf(s.position, s.line)
	return a.reject(Reject{place, tally.Write, err, int(s.chunk), s.bytes})
}
