package intake

import (
	"bytes"
	"context"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
)

// readWithRetries calls the reader again when it asks for that: a keyed one for the keys
// after its last, and any other from its start, passing over what it has already given.
func (in *Intake) readWithRetries(ctx context.Context, keys chunk.Range) error {
	scope := jobctx.From(ctx)
	r := &rereading{Intake: in, link: scope.Reader}
	for failures := 1; ; failures++ {
		before := r.taken
		err := in.config.Input.Read(ctx, in.config.Fields, keys, r)
		switch {
		case err == nil && r.seen != r.taken:
			return r.changed()
		case err == nil || r.final:
			return err
		case r.taken != before:
			failures = 1
		}
		if err := jobctx.AwaitReread(ctx, err, failures); err != nil {
			return err
		}
		if r.taken.records == 0 {
			continue
		}
		if in.config.Input.Ranged() {
			keys.After = bytes.Clone(r.lastKey)
		} else {
			r.seen, in.hasher = prefix{}, 0
		}
		if scope.Values != nil { // it will set its values again, and they may be sealed
			ctx = jobctx.WithValues(ctx, jobctx.NewValues(scope.Values.Stored()))
		}
	}
}

// A prefix stands for a reader's first records.
type prefix struct {
	records int64
	digest  checkpoint.Digest
}

// rereading passes each record on once, however often the reader is called.
type rereading struct {
	*Intake
	link *jobctx.ReaderLink
	// taken is what the intake has, and seen what the current call has come to.
	taken, seen prefix
	lastKey     []byte
	// final says that an error is not the reader's own, or that it cannot be called again.
	final bool
}

func (r *rereading) Record(record wire.Record, content, key []byte) (err error) {
	hash := r.hasher.Hash(content)
	r.seen = prefix{r.seen.records + 1, r.seen.digest.Append(hash)}
	switch {
	case r.seen.records > r.taken.records:
		r.taken, r.lastKey = r.seen, append(r.lastKey[:0], key...)
		err = r.take(record, hash, key)
	case r.seen.records == r.taken.records && r.seen != r.taken:
		err = r.changed()
	default:
		r.link.Advance()
	}
	r.final = r.final || err != nil
	return err
}

func (r *rereading) Partition(p partition.Partition) error {
	r.final = true
	return r.Intake.Partition(p)
}

func (r *rereading) changed() error {
	return errs.Advise(fmt.Errorf("the reader asked for a retry, and then its first %d records were not the same", r.taken.records),
		"it is called from its start and must give them as it did, so retry inside it, or use source.Pages or a chunk.RangeReader")
}
