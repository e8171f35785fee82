package doris

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/connector/parts"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// reclaimEvery is how many bytes of rows are deleted before their room is asked back.
const reclaimEvery = 16 << 20

// sender is one execution's [jobctx.Sender].
type sender struct {
	address
	plan plan
	// isAlone says that the step has no other writer, to which a start over would repeat rows.
	isAlone bool
	order   jobctx.SendOrder

	// box is as the ledger has it.
	box ledger.Outbox
	// through is the output up to where staged has got, and first the first row after box.Passed.
	staged  *staged
	through ledger.Extent
	first   string
	deleted int64

	// witness is the last label that is known to have ended.
	witness ledger.Witness
}

// Send seals one batch at most.
func (s *sender) Send(ctx context.Context, order jobctx.SendOrder) (done int64, err error) {
	s.order = order
	if s.box.Sealed != nil {
		if err := s.deliver(ctx); err != nil {
			return 0, err
		}
	}
	if s.box.Passed != s.box.Delivered {
		err = s.catchUp(ctx)
	} else {
		err = s.sendBatch(ctx)
	}
	return s.staged.position(), err
}

func (s *sender) isFull() bool { return s.through.Bytes-s.box.Passed.Bytes >= s.batchSize }

// sendBatch keeps back one that is not full, unless the order is to flush.
func (s *sender) sendBatch(ctx context.Context) error {
	for !s.isFull() {
		_, rows, err := s.staged.next(ctx, s.order.Watermark, s.order.Timeout)
		if err != nil {
			return err
		}
		if rows == nil {
			break
		}
		if s.through == s.box.Passed {
			first, _, _ := bytes.Cut(rows, []byte{'\n'})
			s.first = sqldb.Text(string(first), 200)
		}
		s.through = s.through.Plus(rows)
	}
	if s.through == s.box.Passed || !s.isFull() && !s.order.Flush {
		return nil
	}
	if err := s.seal(ctx); err != nil {
		return err
	}
	return s.deliver(ctx)
}

// seal commits which rows the next label stands for.
func (s *sender) seal(ctx context.Context) error {
	box := s.box
	box.Batches, box.Refused = box.Batches+1, ""
	box.Sealed = &ledger.Batch{Label: fmt.Sprintf("tranche_%s_%d", box.ID, box.Batches), Through: s.through, End: s.staged.position(), First: s.first}
	return s.save(ctx, box, nil)
}

// save commits box, together with whatever also does.
func (s *sender) save(ctx context.Context, box ledger.Outbox, also func(context.Context, sqldb.Tx) error) error {
	err := s.order.Fenced(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		if err := box.Save(ctx, tx, s.plan.StepID); err != nil || also == nil {
			return err
		}
		return also(ctx, tx)
	})
	if err == nil {
		s.box = box
	}
	return err
}

// saveWithout commits box, and drops the parts before end. rest, if set, is what is left of the one at end.
func (s *sender) saveWithout(ctx context.Context, box ledger.Outbox, end int64, rest []byte) error {
	s.deleted += box.Passed.Bytes - s.box.Passed.Bytes
	err := s.save(ctx, box, func(ctx context.Context, tx sqldb.Tx) error {
		if err := s.plan.DeleteBefore(ctx, tx.Tx, end); err != nil || rest == nil {
			return err
		}
		return s.plan.Replace(ctx, tx.Tx, end, rest)
	})
	if err != nil {
		return err
	}
	if end != s.staged.position() {
		s.staged = s.staged.from(end)
	}
	if s.through = box.Passed; s.deleted >= reclaimEvery {
		ctx, cancel := context.WithTimeout(ctx, sqldb.Timeout)
		defer cancel()
		s.deleted = 0
		_ = s.staged.db.Dialect.Reclaim(ctx, s.staged.db, s.plan.Table()) // the database gets to it by itself, only later
	}
	return nil
}

// catchUp follows a start over. It drops some of the rows that Doris has already, and
// nothing is sent until all of those have come out as they did before.
func (s *sender) catchUp(ctx context.Context) error {
	box, end := s.box, s.staged.position()
	var rest []byte
	for s.through.Bytes < box.Delivered.Bytes && end < s.order.Watermark && !s.isFull() {
		position, rows, err := s.staged.next(ctx, s.order.Watermark, s.order.Timeout)
		if err != nil {
			return err
		}
		end = s.staged.position()
		if missing := box.Delivered.Bytes - s.through.Bytes; missing < int64(len(rows)) {
			rows, rest, end = rows[:missing], parts.Compress(rows[missing:]), position
		}
		s.through = s.through.Plus(rows)
	}
	box.Passed = s.through
	isAll := box.Passed.Bytes == box.Delivered.Bytes || s.order.Last && end == s.order.Watermark
	if isAll && box.Passed != box.Delivered {
		return s.diverge(ctx)
	}
	return s.saveWithout(ctx, box, end, rest)
}

func (s *sender) diverge(ctx context.Context) error {
	box := s.box
	box.Diverged = true
	return errors.Join(errs.Advise(
		fmt.Errorf("%s rows are in %s, and the input no longer starts with the same, so nothing more was sent", humanize.Comma(box.Delivered.Rows), s.name()),
		errs.Sprintf("undo the change to those rows and %s, or keep them and %s", errs.RunSame, errs.GiveUp)), s.save(ctx, box, nil))
}
