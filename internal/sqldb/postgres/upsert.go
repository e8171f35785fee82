package postgres

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/sqldb"
)

// In an upsert the last record of a key wins, though chunks commit in any order.
// So each batch notes its keys and their positions in the keys table (keys.go), and
// leaves out the records for which a later position is noted.

func (l loader) upsert(ctx context.Context, batch sqldb.Batch) error {
	scratch, reset := l.scratchTable()
	// Pieces lock their keys in no one order, so such a transaction runs alone.
	lock := "pg_advisory_xact_lock_shared"
	if l.Tx.Hints.Piecewise {
		lock = "pg_advisory_xact_lock"
	}
	if err := l.Tx.ExecAll(ctx, fmt.Sprintf("SELECT %s(%d); %s", lock, xxh3.HashString(l.Keys)>>1, reset)); err != nil {
		return fmt.Errorf("table %s: %w", l.Name, err)
	}
	if err := l.copyInto(ctx, batch, scratch); err != nil {
		return err
	}
	return l.withDefaultsChecked(ctx, l.Tx.Hints.Piecewise, func() error {
		if err := l.merge(ctx, scratch, batch.Position(0)); err != nil {
			return l.explain(err, nil)
		}
		return nil
	})
}

// merge upserts the scratch table's rows, in key order so that batches do not
// deadlock. Those of an Ordered plan come one at a time, and keep the input's order.
//
// A later batch that is still open cannot be seen beforehand. But if it wrote a
// key first, this one waits on that row until it commits, and sees it afterwards.
// Then the upsert is undone and repeated with fewer rows, so the loop ends.
func (l loader) merge(ctx context.Context, scratch string, first int64) error {
	upsert := "SAVEPOINT tranche_upsert; " + l.insertInto() + l.newestOf(scratch, sqldb.QuoteAll(l.Names())) + l.OnConflict()
	for {
		before, _, err := l.dropSuperseded(ctx, scratch, first, 0)
		if err != nil {
			return err
		}
		if !l.Ordered {
			err = l.upsertCounted(ctx, upsert, scratch)
		} else if err = l.Tx.ExecAll(ctx, "SAVEPOINT tranche_upsert"); err == nil {
			err = l.upsertInOrder(ctx, scratch)
		}
		if err != nil {
			return err
		}
		_, dropped, err := l.dropSuperseded(ctx, scratch, first, before)
		if err != nil {
			return err
		}
		if dropped == 0 {
			return l.Tx.ExecAll(ctx, "RELEASE tranche_upsert; "+l.noteKeys(scratch+" HAVING count(*) > 0"))
		}
		if err := l.Tx.ExecAll(ctx, "ROLLBACK TO tranche_upsert; RELEASE tranche_upsert"); err != nil {
			return err
		}
	}
}

// newestOf selects the last row of each key in a helper table, in key order.
func (l loader) newestOf(helper, columns string) string {
	return fmt.Sprintf("SELECT DISTINCT ON (%[1]s) %s FROM %s ORDER BY %[1]s, tranche_position DESC, tranche_item DESC", sqldb.QuoteAll(l.Key), columns, helper)
}

// upsertFrom is the SQL that upserts the last row of each key, as PostgreSQL cannot
// change a row twice in one statement.
func (l loader) upsertFrom(helper string) string {
	return l.insertFrom("("+l.newestOf(helper, "*")+") newest") + l.OnConflict()
}

func (l loader) upsertCounted(ctx context.Context, upsert, helper string) error {
	result, err := l.Tx.ExecContext(ctx, upsert)
	if err != nil || !l.Triggered || len(l.Key) == len(l.Columns) {
		return err
	}
	var keys int64
	if err := l.Tx.GetContext(ctx, &keys, fmt.Sprintf("SELECT count(*) FROM (SELECT DISTINCT %s FROM %s) k", sqldb.QuoteAll(l.Key), helper)); err != nil {
		return err
	}
	stored, _ := result.RowsAffected() // an INSERT has a count
	return l.checkCount(ctx, keys, stored)
}

// upsertInOrder applies every record of a helper table, as one that is replaced may
// have freed a value first. PostgreSQL cannot change a row twice in one statement,
// so each repeat of a key begins another.
func (l loader) upsertInOrder(ctx context.Context, helper string) error {
	starts := []int64{0}
	err := l.EachRepeat(ctx, helper, func(position, previous int64) {
		if previous >= starts[len(starts)-1] {
			starts = append(starts, position)
		}
	})
	ends := append(slices.Clone(starts[1:]), math.MaxInt64)
	const runsPerTrip = 200
	var unsent []string
	for i := 0; i < len(starts) && err == nil; i++ {
		rows := fmt.Sprintf("(SELECT * FROM %s WHERE tranche_position >= %d AND tranche_position < %d) run", helper, starts[i], ends[i])
		if l.Triggered { // so each statement's rows are counted
			err = l.upsertCounted(ctx, l.upsertFrom(rows), rows)
		} else if unsent = append(unsent, l.upsertFrom(rows)); len(unsent) == runsPerTrip || i == len(starts)-1 {
			err, unsent = l.Tx.ExecAll(ctx, strings.Join(unsent, "; ")), unsent[:0]
		}
	}
	return err
}
