package query

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"regexp"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
)

// This file is the manager's side of reading on the workers; loan.go is theirs.

const (
	rangeBytes, rangeRows = 1 << 20, 10_000
	// rangeChunks lets a small chunk size, as a slow step has, make ranges small too.
	rangeChunks = 16
	// smallTable is how many rows the manager reads itself, unless the workers were asked to.
	smallTable = 500
	// maxBounds is the most that one statement looks for.
	maxBounds = 32
)

// A splitter cuts a source into ranges, for one execution. The manager reads the first page
// itself, which shows how wide rows are. After that it only walks the key's index.
type splitter struct {
	link *jobctx.ReaderLink
	loan loan
	// declined says that the manager must read it all.
	declined bool
	// rowBytes is 0 until a range has been sent. No record may follow one.
	rowBytes int
}

// Close implements [jobctx.Closer].
func (*splitter) Close() {}

// prepareRanges gives the session a splitter, if workers may read for it. byDefault says
// that those in this process do so unasked. It must precede the first record.
func (s *session) prepareRanges(ctx context.Context, byDefault bool) (err error) {
	link := jobctx.From(ctx).Reader
	switch {
	case link == nil || link.Access == partition.None || s.ManagerReads:
		return nil
	case link.Access == partition.InProcess && (!byDefault || len(s.key) == 0 || s.snapshot != nil):
		return nil
	case len(s.key) == 0:
		s.explainManagerReads(ctx, "it has no key")
		return nil
	case s.snapshot != nil && s.ranging().ExportSnapshot == "":
		s.explainManagerReads(ctx, "its snapshot cannot be shared")
		return nil
	}
	s.splitter, err = jobctx.Keep(link.Kept, func() (*splitter, error) {
		sp := &splitter{link: link, loan: loan{ID: rand.Text()}}
		if link.Access == partition.Granted {
			if err := s.describeLoan(ctx, &sp.loan); err != nil {
				return nil, err
			}
		}
		return sp, loanValue.Set(ctx, sp.loan)
	})
	return err
}

func (s *session) explainManagerReads(ctx context.Context, reason string) {
	if jobctx.From(ctx).Reader.Access == partition.Granted {
		jobctx.Logger(ctx).Info("the manager reads " + s.name() + " itself, as " + reason)
	}
}

func (sp *splitter) hasBegun() bool { return sp != nil && sp.rowBytes > 0 }

// takeOver follows each full page. If it reports true, it has sent the rest as ranges.
func (sp *splitter) takeOver(ctx context.Context, s *session, rest chunk.Range, pageRows, pageBytes int) (bool, error) {
	if sp == nil || sp.declined || sp.link.Access == partition.InProcess && pageRows < smallTable && pageBytes < rangeBytes/4 {
		return false, nil
	}
	taken, err := sp.link.Outlet.TakesPartitions()
	if sp.declined = !taken; sp.declined || err != nil {
		return false, err
	}
	indexed, err := s.isIndexed(ctx, rest.After)
	if sp.declined = !indexed; err != nil {
		return false, err
	} else if !indexed {
		s.explainManagerReads(ctx, "no index is known to give its rows in the key's order")
		return false, nil
	}
	return sp.split(ctx, s, rest, max(1, pageBytes/pageRows-rowOverhead))
}

// split sends a range that has an After as smaller ones. It reports false, and sends
// nothing, if that is so short that the manager had better read on.
func (sp *splitter) split(ctx context.Context, s *session, keys chunk.Range, rowBytes int) (bool, error) {
	size := max(1, min(rangeBytes/rowBytes, rangeRows, rangeChunks*sp.link.ChunkRecords))
	send := func(before []byte, rows int) error {
		sp.rowBytes = rowBytes
		if err := sp.lend(s); err != nil {
			return err
		}
		p := partition.Partition{After: keys.After, Before: before, FirstKey: justAfter(keys.After), Records: int64(rows), Bytes: int64(rows * rowBytes)}
		if last, included := cutJustAfter(before); included {
			p.LastKey, keys.After = last, last
		}
		return sp.link.Outlet.Partition(p)
	}
	// A bound waits until a row is known to follow it, so that no range is empty.
	var bounds [][]byte
	w := walk{session: s, rest: keys, size: size, count: 1}
	for !w.ended {
		found, err := w.next(ctx)
		if err != nil {
			return false, err
		}
		sp.link.Advance()
		for bounds = append(bounds, found...); len(bounds) > 1 || len(bounds) == 1 && w.left > 0; bounds = bounds[1:] {
			if err := send(justAfter(bounds[0]), size); err != nil {
				return false, err
			}
		}
	}
	if !sp.hasBegun() && sp.link.Access == partition.InProcess {
		return false, nil
	}
	return true, send(keys.Before, max(1, len(bounds)*size+w.left))
}

// A walk finds the key of every size-th row.
type walk struct {
	*session
	rest chunk.Range
	size int
	// count is how many it looks for next.
	count int
	// ended says that there are no more, and left how many rows follow the last.
	ended bool
	left  int
}

func (w *walk) next(ctx context.Context) (bounds [][]byte, err error) {
	began, rest := time.Now(), w.rest
	err = w.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) (err error) {
		if bounds, err = w.findBounds(ctx, tx); err != nil {
			return err
		}
		if rest = w.rest; len(bounds) > 0 {
			rest.After = bounds[len(bounds)-1]
		}
		if w.ended = len(bounds) < w.count; !w.ended {
			return nil
		}
		st := w.newStatement()
		query := st.count(rest, w.size)
		return tx.GetContext(ctx, &w.left, query, st.args...)
	})
	if w.rest = rest; w.ranging().Lateral && time.Since(began) < slowPage*5 {
		w.count = min(4*w.count, maxBounds)
	} else {
		w.count = max(1, w.count/2)
	}
	return bounds, err
}

func (w *walk) findBounds(ctx context.Context, tx *sqlx.Tx) (bounds [][]byte, err error) {
	st := w.newStatement()
	query := st.bounds(w.rest, w.size, w.count)
	if st.err != nil {
		return nil, st.err
	}
	if setup := w.paging.Setup + w.ranging().WalkSetup; setup != "" {
		if _, err := tx.ExecContext(ctx, setup); err != nil {
			return nil, err
		}
	}
	rows, err := tx.QueryContext(ctx, query, st.args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values, targets := scanTargets(len(w.key))
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		key, err := w.keyOf(values)
		if err != nil {
			return nil, err
		}
		bounds = append(bounds, key)
	}
	return bounds, rows.Err()
}

// scanTargets returns values, and the pointers by which a row is scanned into them.
func scanTargets(n int) (values, targets []any) {
	values, targets = make([]any, n), make([]any, n)
	for i := range values {
		targets[i] = &values[i]
	}
	return values, targets
}

// errExplained has a transaction undo the settings that a plan was made under.
var errExplained = errors.New("the plan has been seen")

// isIndexed reports whether the rows after a key can be had without going through all the
// others. If not, each range would cost as much as the whole source.
func (s *session) isIndexed(ctx context.Context, after []byte) (indexed bool, err error) {
	if sure := s.byPrimaryKey() && s.order() == s.list(s.key, "%s"); sure || s.ranging().Explain == "" {
		return sure, nil
	}
	st := s.newStatement()
	query := st.plainPage(chunk.Range{After: after}, "*", 1)
	err = s.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		if s.ranging().PreferIndexes != "" {
			if _, err := tx.ExecContext(ctx, s.ranging().PreferIndexes); err != nil {
				return err
			}
		}
		rows, err := tx.QueryContext(ctx, s.ranging().Explain+query, st.args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		indexed, err = hasNoStep(rows, regexp.MustCompile(s.ranging().WholeScan))
		if err != nil {
			return err
		}
		return errExplained
	})
	if errors.Is(err, errExplained) {
		return indexed, nil
	}
	return false, err
}

// hasNoStep looks at the last column of each row of a plan.
func hasNoStep(plan *sql.Rows, step *regexp.Regexp) (bool, error) {
	names, err := plan.Columns()
	if err != nil {
		return false, err
	}
	var text sql.NullString
	_, targets := scanTargets(len(names))
	for targets[len(targets)-1] = &text; plan.Next(); {
		if err := plan.Scan(targets...); err != nil || step.MatchString(text.String) {
			return false, err
		}
	}
	return true, plan.Err()
}
