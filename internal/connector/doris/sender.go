package doris

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/connector/parts"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

const (
	// pageSize is how many bytes of parts one query reads.
	pageSize = 4 << 20
	// reclaimEvery is how many bytes of parts are deleted before their room is asked back.
	reclaimEvery = 8 << 20
)

// sender is one execution's [jobctx.Sender].
type sender struct {
	address
	plan plan
	db   *sqldb.DB
	// isAlone says that the step has no other writer, to which a start over would repeat rows.
	isAlone bool
	order   jobctx.SendOrder

	// box is as the ledger has it.
	box ledger.Outbox
	// pending are all the parts before the position cursor that are not delivered.
	pending []part
	cursor  int64
	deleted int

	// witness is the last label that is known to have ended, which it did after witnessed.
	witness   ledger.Witness
	witnessed time.Time

	buffer []byte
}

// A part is kept compressed, which is all of a batch that stays in memory.
type part struct {
	position int64
	body     []byte
	// through is the writer's output, up to and with this part.
	through ledger.Extent
}

// Send seals one batch at most.
func (s *sender) Send(ctx context.Context, order jobctx.SendOrder) (done int64, err error) {
	s.order = order
	if s.box.Sealed != nil {
		if err := s.collectSealed(ctx); err != nil {
			return 0, err
		}
		if err := s.deliver(ctx); err != nil {
			return 0, err
		}
	}
	if s.box.Passed != s.box.Delivered {
		return s.catchUp(ctx)
	}
	for !s.isFull() && s.cursor < order.Watermark {
		if err := s.collect(ctx, order.Watermark); err != nil {
			return 0, err
		}
	}
	if s.isFull() || order.Flush && len(s.pending) > 0 {
		if err := s.seal(ctx); err != nil {
			return 0, err
		}
		if err := s.deliver(ctx); err != nil {
			return 0, err
		}
	}
	if order.Flush || s.isFull() {
		return s.positionOf(0), nil
	}
	return s.cursor, nil
}

// through is the output up to the cursor.
func (s *sender) through() ledger.Extent {
	if len(s.pending) == 0 {
		return s.box.Passed
	}
	return s.pending[len(s.pending)-1].through
}

func (s *sender) fills(through ledger.Extent) bool {
	return through.Bytes-s.box.Passed.Bytes >= s.batchSize
}
func (s *sender) isFull() bool { return s.fills(s.through()) }

// positionOf returns where the pending parts from index i on begin.
func (s *sender) positionOf(i int) int64 {
	if i < len(s.pending) {
		return s.pending[i].position
	}
	return s.cursor
}

// collect reads the next page of the parts before limit.
func (s *sender) collect(ctx context.Context, limit int64) error {
	var end int64
	page, err := sqldb.RetryFor(ctx, s.order.Timeout, func(ctx context.Context) (page []part, err error) {
		ctx, cancel := context.WithTimeout(ctx, s.order.Timeout)
		defer cancel()
		err = s.db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
			if end, err = s.plan.PageEnd(ctx, tx.Tx, s.cursor, limit, pageSize); err != nil {
				return err
			}
			return s.plan.Visit(ctx, tx.Tx, s.cursor, end, func(position int64, body []byte) error {
				page = append(page, part{position: position, body: body})
				return nil
			})
		})
		return page, err
	})
	if err != nil {
		return err
	}
	for _, p := range page {
		if s.buffer, err = parts.Decompress(s.buffer, p.body); err != nil {
			return err
		}
		p.through = s.through().Plus(s.buffer)
		s.pending = append(s.pending, p)
	}
	s.cursor = end
	return nil
}

// collectSealed reads the batch that an earlier execution has sealed.
func (s *sender) collectSealed(ctx context.Context) error {
	batch := s.box.Sealed
	for s.cursor < batch.End {
		if err := s.collect(ctx, batch.End); err != nil {
			return err
		}
	}
	if batch.End > 0 && s.through() != batch.Through {
		return errs.Advise(fmt.Errorf("the ledger's rows for label %s are not those that it was sealed with", batch.Label), "give the instance up with 'abandon'")
	}
	return nil
}

// seal commits which rows the next label stands for.
func (s *sender) seal(ctx context.Context) (err error) {
	last := 0
	for last < len(s.pending)-1 && !s.fills(s.pending[last].through) {
		last++
	}
	if s.buffer, err = parts.Decompress(s.buffer, s.pending[0].body); err != nil {
		return err
	}
	first, _, _ := bytes.Cut(s.buffer, []byte{'\n'})
	box := s.box
	box.Batches, box.Refused = box.Batches+1, ""
	box.Sealed = &ledger.Batch{
		Label: fmt.Sprintf("tranche_%s_%d", box.ID, box.Batches), Through: s.pending[last].through, End: s.positionOf(last + 1),
		First: sqldb.Text(string(first), 200),
	}
	return s.save(ctx, box, nil)
}

// countBefore returns how many of the pending parts are before a position.
func (s *sender) countBefore(position int64) (n int) {
	for n < len(s.pending) && s.pending[n].position < position {
		n++
	}
	return n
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
	err := s.save(ctx, box, func(ctx context.Context, tx sqldb.Tx) error {
		if err := s.plan.DeleteBefore(ctx, tx.Tx, end); err != nil || rest == nil {
			return err
		}
		return s.plan.Replace(ctx, tx.Tx, end, rest)
	})
	if err != nil {
		return err
	}
	n := s.countBefore(end)
	for _, p := range s.pending[:n] {
		s.deleted += len(p.body)
	}
	clear(s.pending[:n])
	if s.pending = s.pending[n:]; rest != nil {
		s.pending[0].body = rest
	}
	if s.deleted >= reclaimEvery {
		ctx, cancel := context.WithTimeout(ctx, sqldb.Timeout)
		defer cancel()
		s.deleted = 0
		_ = s.db.Dialect.Reclaim(ctx, s.db, s.plan.Table()) // the database gets to it by itself, only later
	}
	return nil
}

// catchUp follows a start over. It drops a page of the rows that Doris has already, and
// nothing is sent until all of those have come out as they did before.
func (s *sender) catchUp(ctx context.Context) (done int64, err error) {
	if s.cursor < s.order.Watermark {
		if err := s.collect(ctx, s.order.Watermark); err != nil {
			return 0, err
		}
	}
	box, n := s.box, 0
	for ; n < len(s.pending) && s.pending[n].through.Bytes <= box.Delivered.Bytes; n++ {
		box.Passed = s.pending[n].through
	}
	var rest []byte
	if missing := box.Delivered.Bytes - box.Passed.Bytes; missing > 0 && n < len(s.pending) {
		if s.buffer, err = parts.Decompress(s.buffer, s.pending[n].body); err != nil {
			return 0, err
		}
		box.Passed, rest = box.Passed.Plus(s.buffer[:missing]), parts.Compress(s.buffer[missing:])
	}
	isAll := box.Passed.Bytes == box.Delivered.Bytes || s.order.Last && s.cursor == s.order.Watermark
	if isAll && box.Passed != box.Delivered {
		return 0, s.diverge(ctx)
	}
	if err := s.saveWithout(ctx, box, s.positionOf(n), rest); err != nil {
		return 0, err
	}
	return s.positionOf(0), nil
}

func (s *sender) diverge(ctx context.Context) error {
	box := s.box
	box.Diverged = true
	return errors.Join(errs.Advise(
		fmt.Errorf("%s rows are in %s, and the input no longer starts with the same, so nothing more was sent", humanize.Comma(box.Delivered.Rows), s.name()),
		"undo the change to those rows and run the same command, or keep them and give the instance up with 'abandon'"), s.save(ctx, box, nil))
}
