package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/engine/bisect"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// sent is how far an external writer has got with the records of an attempt.
type sent struct {
	records []keptRecord
	search  bisect.Search
	refused []refusedRecord
}

type refusedRecord struct {
	index int
	err   error
}

// writeExternal calls an external writer between a check of the fence and the claim. It
// goes on where the last attempt ended, unless the processor has kept other records since.
func (a *attempt) writeExternal(ctx context.Context) error {
	if err := a.Ref.CheckOpen(ctx); err != nil {
		return err
	}
	if !slices.EqualFunc(a.sent.records, a.kept, func(was, is keptRecord) bool { return was.position == is.position && was.to == is.to }) {
		a.sent = sent{records: a.kept}
	}
	for _, r := range a.sent.refused {
		if err := a.rejectKept(r.index, r.err); err != nil {
			return err
		}
	}
	send := func(from, to int) (*bisect.Refusal, error) { return a.send(ctx, from, to) }
	return a.sent.search.Write(len(a.kept), len(a.kept), send, a.rejectSent)
}

func (a *attempt) rejectSent(i int, err error) error {
	a.sent.refused = append(a.sent.refused, refusedRecord{i, err})
	return a.rejectKept(i, err)
}

// send hands kept records [from, to) to the writer. After an error, only its own word
// settles any of them.
func (a *attempt) send(ctx context.Context, from, to int) (*bisect.Refusal, error) {
	first, count := a.itemsOf(from, to)
	info, settled := a.batchInfo(sqldb.Tx{}, first), 0
	info.Settled = &settled
	err := a.output.Write(ctx, first, first+count, info)
	if err == nil {
		return nil, nil
	}
	named, explained := errs.NamedRejections(err, count)
	slices.SortStableFunc(named, func(a, b *errs.Rejection) int { return cmp.Compare(a.Item, b.Item) })
	switch {
	case settled < 0 || settled > count:
		return nil, fmt.Errorf("the writer set Settled to %d in a batch of %d items; it must count from the batch's first item", settled, count)
	case settled == count && !explained: // something has failed, and it is not known what
		settled = 0
	}
	if !blamesRecord(err) || ctx.Err() != nil {
		if len(named) > 0 { // they are not written, and this error rejects nothing
			settled = min(settled, named[0].Item)
		}
		return a.interruptedAt(first + settled), a.place(err)
	}
	refusal, rejected := a.refusal(err, from, to), -1
	for _, rejection := range named {
		if record := a.recordOf(first + rejection.Item); rejection.Item < settled && record != rejected {
			if err := a.rejectSent(record, a.Chunked.Mask(rejection)); err != nil {
				return nil, err
			}
			rejected = record
		}
	}
	refusal.Settled = max(a.recordOf(first+settled), rejected+1)
	return refusal, nil
}

// interruptedAt settles the records before an item, if it is the first of its own. Otherwise
// the piece is repeated whole, as a request that is still under way must keep its items.
func (a *attempt) interruptedAt(item int) *bisect.Refusal {
	if record := a.recordOf(item); int(a.kept[record].from) == item {
		return &bisect.Refusal{Settled: record}
	}
	return nil
}

// recordExternalWrite claims the chunks after an external write. It has a timeout of
// its own, and waits out an outage for as long: giving up may mean writing it all
// again.
func (a *attempt) recordExternalWrite(ctx context.Context) error {
	defer func(timeLeft time.Duration) { a.timeLeft = timeLeft }(a.timeLeft)
	retrying, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	err := sqldb.Retry(retrying, func() error {
		a.timeLeft = a.Timeout
		return a.transact(ctx, false, a.storeRejects)
	})
	if errors.Is(err, ErrTimedOut) {
		return ErrBusy
	}
	return err
}
