package format

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/partition"
)

// Workers are those that a [Reader] may leave ranges of its file to.
type Workers struct {
	// SplitSize is about how many bytes a range has. It must be more than 0.
	SplitSize int64
	// Surveyor is asked after each split's worth of records, until it returns one.
	Surveyor func() *partition.Surveyor
	// Take is called in turn with the visitor, in place of a survey's records.
	Take func(s partition.Survey, firstLine int64, comment []byte) error
	// TakesRows and TakeRows stand for those two in a [RowAddressable] format.
	TakesRows func() (bool, error)
	TakeRows  func(RowRange) error
	// Refuse is told why none of the rest can be left to workers.
	Refuse func(why string)
}

const (
	surveysAhead = 32
	maxProblems  = 3
)

// A delegation has workers survey a file ahead of the manager, which skips what it can and
// reads the rest. Whatever a survey says or fails to say, the records are the same.
type delegation struct {
	Workers
	ctx    context.Context
	notify notice.Handler
	reader *textReader
	pass   *pass
	// surveyor is nil until there is one.
	surveyor *partition.Surveyor

	// due is the offset at which there is next something to decide.
	due int64
	// ahead are the surveys that have been asked for, and next is where the following split starts.
	ahead []*pendingSurvey
	next  int64
	// pause is how many splits went without a survey after the last timeout. It doubles,
	// or one frozen worker would hold up every few.
	pause    int64
	problems map[string]bool
}

type pendingSurvey struct {
	split  partition.Split
	cancel context.CancelCauseFunc
	// done is closed once the rest is set.
	done chan struct{}
	partition.Survey
	err error
}

// Delegate implements [Reader].
func (r *textReader) Delegate(ctx context.Context, workers Workers) {
	r.delegation = &delegation{Workers: workers, ctx: ctx, reader: r, due: workers.SplitSize, problems: map[string]bool{}}
}

// skipAhead is called at the end of a record, and passes all the surveys that adjoin it.
func (d *delegation) skipAhead() error {
	if d.surveyor == nil {
		d.surveyor = d.Surveyor()
	}
	if d.surveyor == nil {
		d.due = d.reader.Offset() + d.SplitSize
		return nil
	}
	if why := d.whyIndivisible(); why != "" {
		d.Refuse(why)
		d.drop(len(d.ahead))
		d.due = math.MaxInt64
	}
	for d.reader.Offset() >= d.due {
		if d.askAhead(); len(d.ahead) == 0 {
			d.due = math.MaxInt64
			return nil
		}
		if err := d.consider(d.ahead[0]); err != nil {
			return err
		}
	}
	return nil
}

func (d *delegation) whyIndivisible() string {
	switch {
	case !d.pass.Divisible:
		return "its records are not lines"
	case d.pass.afterEnd != nil:
		return "its data has ended"
	}
	return d.reader.WhyIndivisible()
}

func (d *delegation) askAhead() {
	size := d.reader.Object.Size
	for d.next = max(d.next, roundUp(d.reader.Offset(), d.SplitSize)); len(d.ahead) < surveysAhead && d.next < size; d.next += d.SplitSize {
		split := partition.Split{From: d.next, To: min(d.next+d.SplitSize, size), Comment: d.reader.comment}
		split.Offset = d.earliestStart(split.From) / driver.BlockSize * driver.BlockSize
		split.Length = min(roundUp(split.To, driver.BlockSize), size) - split.Offset
		if d.pass.Watch != nil {
			split.Watched = d.pass.Watched
		}
		ctx, cancel := context.WithCancelCause(d.ctx)
		s := &pendingSurvey{split: split, cancel: cancel, done: make(chan struct{})}
		d.ahead = append(d.ahead, s)
		go func() {
			defer close(s.done)
			s.Survey, s.err = d.surveyor.Survey(ctx, split)
		}()
	}
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// earliestStart bounds the length of a record that can lie across the start of a split.
func (d *delegation) earliestStart(from int64) int64 {
	return max(from-min(d.SplitSize, driver.BlockSize), 0)
}

// consider takes the first survey, drops it, or sets how far to read before it matters.
func (d *delegation) consider(s *pendingSurvey) error {
	offset := d.reader.Offset()
	if d.due = d.earliestStart(s.split.From); offset < d.due {
		return nil
	}
	if offset > s.split.From {
		d.drop(1)
		return nil
	}
	usable := d.await(s)
	if usable && offset < s.Start {
		d.due = s.Start
		return nil
	}
	if d.drop(1); usable && offset == s.Start && d.precedesFooter(s) {
		return d.take(s.Survey)
	}
	if errors.Is(s.err, partition.ErrNoAnswer) {
		d.drop(len(d.ahead))
		d.pause = min(max(2*d.pause, surveysAhead), 32*surveysAhead)
		d.due, d.next = offset+d.pause*d.SplitSize, 0
	}
	return context.Cause(d.ctx)
}

// drop forgets the first surveys.
func (d *delegation) drop(count int) {
	for _, s := range d.ahead[:count] {
		s.cancel(nil)
	}
	d.ahead = d.ahead[count:]
}

var errOtherBytes = errors.New("a worker finds other bytes in it than the manager did")

// await reports whether a survey can stand for its records, if it starts in the right place.
func (d *delegation) await(s *pendingSurvey) bool {
	select {
	case <-s.done:
	case <-time.After(d.surveyor.Timeout):
		s.cancel(partition.ErrNoAnswer)
		<-s.done
	}
	problem := s.err
	if problem == nil && !d.reader.Object.Confirms(s.split.Offset, s.Evidence) {
		problem = errOtherBytes
	}
	if problem != nil && d.ctx.Err() == nil && len(d.problems) < maxProblems && !d.problems[problem.Error()] {
		d.problems[problem.Error()] = true
		d.notify(notice.Warnf("%s: %w; the manager reads for itself whatever the workers cannot", d.reader.Object, problem))
	}
	// The first text that is not ASCII decides the encoding, so the manager must see that.
	return problem == nil && s.Records > 0 && s.Start <= s.split.From && s.split.From < s.End && s.End <= s.split.To &&
		(!s.NotASCII || d.reader.Encoding() != "")
}

// precedesFooter reports whether enough records are known to follow the survey's.
func (d *delegation) precedesFooter(s *pendingSurvey) bool {
	if d.reader.footer == 0 {
		return true
	}
	if len(d.ahead) == 0 {
		return false
	}
	next := d.ahead[0]
	return d.await(next) && next.Start == s.End && next.Records >= int64(d.reader.footer)
}

// take has the effects that reading the survey's records would have had.
func (d *delegation) take(s partition.Survey) error {
	r, p, line := d.reader, d.pass, d.reader.Line()
	if err := p.footer.release(); err != nil {
		return err
	}
	count, tags := p.seen.count+s.Records, p.seen.tags+s.Tags
	for _, sample := range s.Samples {
		record := &Record{Bytes: sample.Bytes, Line: line + sample.Line}
		p.inspect(record, sample.Joined)
		p.seen.see(record)
	}
	p.seen.see(&Record{Bytes: s.Last.Bytes, Line: line + s.Last.Line})
	p.seen.count, p.seen.tags = count, tags
	if r.comments += s.Comments; !p.BlankIsNull {
		p.blanks += s.Blanks
	}
	if err := r.SkipTo(s.End, s.Lines); err != nil {
		return err
	}
	return d.Take(s, line, r.comment)
}
