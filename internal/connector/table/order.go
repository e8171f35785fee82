package table

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// Chunks commit in any order, which must not decide whether a record is refused.
// It could where the table has a foreign key to itself: such a table is staged, and
// takes all its rows in one statement. And it could where an upsert changes another
// unique key: then chunks go one at a time, and are applied in the input's order.

func (l *load) planOrder(ctx context.Context, table *sqldb.Table, helpers helperAccess) error {
	obstacles, err := l.loader.PlanOrder(ctx, table)
	if err != nil {
		return err
	}
	if l.Counter != nil {
		l.warn(ctx, "the table numbers the column that its rows refer to, and a rejected record or an interrupted write shifts the numbers; "+
			"if records refer to each other, put that column in the input", "column", l.Counter.Column)
	}
	switch {
	case len(l.SelfKeys)+len(l.MemberKeys) == 0:
	case jobctx.MayHaveOtherWriters(ctx): // which would keep a record that is rejected late
		l.StagingAdvice = "make the table the only writer of a step, with nothing wrapped around it"
	case !helpers.possible:
		l.StagingAdvice = allowHelpers.Flag
	case obstacles.InsertRules && !l.Staged:
		l.StagingAdvice = addAtomic.Flag
	default:
		l.RejectsLate = jobctx.From(ctx).Writer != nil
	}
	if old, ok := planValue.Get(ctx); ok && l.step.Committed > 0 {
		l.RejectsLate = old.RejectsLate
	}
	if l.RejectsLate && !l.Staged {
		l.Staged, l.Implicit = true, true
	}
	return nil
}

// save stores the plan, and tells the manager how its chunks must be run.
func (l *load) save(ctx context.Context) error {
	if manager := jobctx.From(ctx).Writer; manager != nil {
		// None is ever cleared, as the step may have other writers.
		manager.Replaces.CompareAndSwap(false, l.Mode == Truncate)
		manager.Emptied.CompareAndSwap(false, l.TruncatesFirst())
		manager.RejectsLate.CompareAndSwap(false, l.RejectsLate)
		manager.Serial.CompareAndSwap(false, !l.Staged && (l.Ordered || len(l.SelfKeys) > 0))
	}
	if l.Sync != nil { // an older worker would keep no key of a record that it skips
		jobctx.RequireRevision(ctx, jobctx.RevisionNightly)
	}
	return planValue.Set(ctx, l.Plan)
}

// writeParentsFirst writes straight to a table that refers to itself, where it
// cannot be staged. A parent that is missing may yet come, so that fails the job
// and rejects nothing.
func (l *load) writeParentsFirst(ctx context.Context, batch sqldb.Batch) error {
	missing, err := l.loader.WriteParentsFirst(ctx, batch)
	switch {
	case l.Counter != nil && (missing != nil || sqldb.Classify(err) == sqldb.BadData):
		return fmt.Errorf("%s; then fix the record and run the job again", l.renumbered(cmp.Or(missing, err)))
	case missing == nil:
		return err
	case len(batch.Lines) > 1: // to narrow it down
		return chunk.Reject(missing)
	}
	// Not wrapped, as it would be classed as bad data.
	return &errs.AtRecord{Position: batch.Position(0), Err: errs.Errorf("table %s: %s; its parent may come later, which this load cannot wait for, so it is not skipped: "+
		"fix or remove the record, or put parents before their children, and run the job again. To load in any order, %s and %s",
		l.Name, missing.Error(), errs.StartAfresh, l.stagingAdvice())}
}

var (
	allowHelpers = errs.Sprintf("load it without %s, or on PostgreSQL as a role that may create temporary tables", errs.NoCreate)
	addAtomic    = errs.Sprintf("%s, which applies the table's rules", errs.Setting{Flag: "add --atomic", Field: "set Atomic"})
)

// stagingAdvice has both wordings of what the plan stores in one.
func (l *load) stagingAdvice() errs.Setting {
	switch l.StagingAdvice {
	case "":
		return errs.RunSame
	case allowHelpers.Flag:
		return allowHelpers
	case addAtomic.Flag:
		return addAtomic
	}
	return errs.Sprintf("%s", l.StagingAdvice)
}

// renumbered is text, as an error that wrapped the refusal would be classed as bad data.
func (l *load) renumbered(refusal error) string {
	reset := "reset what numbers it"
	if l.Counter.Sequence != "" {
		reset = fmt.Sprintf("reset the sequence: SELECT setval(%s, coalesce(max(%s), 0) + 1, false) FROM %s",
			l.Tx.DB.Dialect.Literal(l.Counter.Sequence), sqldb.Quote(l.Counter.Column), l.Table)
	}
	return fmt.Sprintf("table %s refuses a record: %v; it cannot be skipped, as the attempt has used up numbers of column %q, "+
		"and rows would get the wrong parents. Add that column to the input, or %s", l.Name, refusal, l.Counter.Column, reset)
}

// childIndexes returns the DDL of indexes that last for part of one transaction.
// A key asks for one where the database would otherwise read the whole table for
// each row that it deletes, and for each that it inserts while another still lacks
// its parent.
func (l *load) childIndexes() (create, drop []string) {
	for i, key := range l.SelfKeys {
		if name := sqldb.Quote(fmt.Sprintf("tranche_children_%d", i)); key.Index != "" && !l.NoCreate {
			create = append(create, "CREATE INDEX "+name+" ON "+l.Table+" ("+key.Index+")")
			drop = append(drop, "DROP INDEX "+name)
		}
	}
	return create, drop
}
