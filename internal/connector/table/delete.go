package table

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// A sync deletes in its finishing transaction. It tries that before it publishes, so that
// a staged row can take a unique value of a deleted one. But a row may be held by a foreign
// key until a staged row has stopped referring to it, and then the deletion comes after.

// A deletion is set in the finishing transaction, so one that is stored has happened.
type deletion struct {
	Rows int64 `json:"rows"`
}

const deletionValue = chunk.Value[deletion](".deletion")

// Deleted returns how many rows a sync has deleted, given the values of a step that is done.
func Deleted(ctx context.Context) (rows int64, synced bool) {
	d, synced := deletionValue.Get(ctx)
	return d.Rows, synced
}

// withDeletion calls publish, with what a sync has to do before and after it. A group
// does the deleting for its members, as that goes in another order than the publishing.
func (l *load) withDeletion(ctx context.Context, publish func() error) error {
	if l.Sync == nil {
		return publish()
	}
	if l.group == nil {
		if err := l.planDeletion(ctx); err != nil {
			return err
		}
		if err := l.deleteUnlessHeld(ctx); err != nil {
			return err
		}
	}
	if err := publish(); err != nil {
		return err
	}
	if err := l.checkKeysArrived(ctx); err != nil || l.group != nil {
		return err
	}
	return l.finishDeletion(ctx)
}

// planDeletion finds the rows that the input lacks, and holds them to the limit.
func (l *load) planDeletion(ctx context.Context) error {
	if err := l.gather(ctx); err != nil {
		return err
	}
	rows, err := l.findAbsent(ctx)
	if err != nil {
		return fmt.Errorf("cannot compare the keys of table %s with the input's: %w", l.Name, err)
	}
	if rows > 0 {
		if err := l.checkLimit(ctx, rows); err != nil {
			return err
		}
	}
	l.toDelete = rows
	return deletionValue.Set(ctx, deletion{Rows: rows})
}

// deleteUnlessHeld leaves the rows to finishDeletion if the publishing may yet free them.
func (l *load) deleteUnlessHeld(ctx context.Context) error {
	if l.toDelete == 0 {
		return nil
	}
	if err := l.Tx.ExecAll(ctx, "SAVEPOINT tranche_deletion"); err != nil {
		return err
	}
	err := l.deleteRows(ctx)
	if l.Staged && isRefusal(err) {
		err = l.Tx.ExecAll(ctx, "ROLLBACK TO tranche_deletion")
	}
	if err != nil {
		return l.explainDeletion(err)
	}
	return l.Tx.ExecAll(ctx, "RELEASE tranche_deletion")
}

func (l *load) finishDeletion(ctx context.Context) error {
	if l.toDelete > 0 {
		if err := l.deleteRows(ctx); err != nil {
			return l.explainDeletion(err)
		}
	}
	return l.Tx.ExecAll(ctx, "DROP TABLE "+l.unmatched())
}

// Where a key is found. The order matters to findAbsent.
const (
	inTable = iota
	inWrittenRecord
	inSkippedRecord
)

// unmatched names the temporary table of the keys that are only in the table, or only in
// the input. Its tranche_side says which.
func (l *load) unmatched() string { return "tranche_unmatched_" + l.StepID }

// compared lists the key's columns as the table compares them, each with format, which is
// given the column and its name.
func (l *load) compared(format string) string {
	columns := make([]string, len(l.Key))
	for i, name := range l.Key {
		columns[i] = fmt.Sprintf(format, sqldb.Quote(name)+l.Sync.Collations[i], sqldb.Quote(name))
	}
	return strings.Join(columns, ", ")
}

// findAbsent fills the table of unmatched keys, and counts the rows that the input lacks. It
// groups rather than joins, which takes one pass whatever the planner knows of the helpers.
func (l *load) findAbsent(ctx context.Context) (rows int64, err error) {
	key, groups := sqldb.QuoteAll(l.Key), make([]string, len(l.Key))
	for i := range groups {
		groups[i] = strconv.Itoa(i + 1)
	}
	err = l.loader.ReadKeys(ctx, func(noted string) string {
		all := fmt.Sprintf("SELECT %[1]s, %d AS tranche_side FROM %s UNION ALL SELECT %[1]s, CASE tranche_position WHEN %[4]d THEN %d ELSE %d END FROM %s",
			key, inTable, l.Table, sqldb.KeptPosition, inSkippedRecord, inWrittenRecord, noted)
		if l.Staged {
			all += fmt.Sprintf(" UNION ALL SELECT %s, %d FROM %s", key, inWrittenRecord, l.Stage)
		}
		return fmt.Sprintf(`CREATE TEMPORARY TABLE %s AS SELECT %s, min(tranche_side) AS tranche_side FROM (%s) sides
			GROUP BY %s HAVING max(tranche_side) = %d OR min(tranche_side) = %d`,
			l.unmatched(), l.compared("%s AS %s"), all, strings.Join(groups, ", "), inTable, inWrittenRecord)
	})
	if err != nil {
		return 0, err
	}
	return l.countAbsent(ctx)
}

// absentRows are the FROM clauses of the rows that the input lacks. NULL equals nothing,
// so no record has the key of a row with one.
func (l *load) absentRows() []string {
	return []string{
		fmt.Sprintf("%s WHERE (%s) IN (SELECT %s FROM %s WHERE tranche_side = %d)", l.Table, l.compared("%[1]s"), sqldb.QuoteAll(l.Key), l.unmatched(), inTable),
		l.Table + " WHERE " + sqldb.Join(l.Key, " OR ", func(name string) string { return sqldb.Quote(name) + " IS NULL" }),
	}
}

func (l *load) countAbsent(ctx context.Context) (total int64, err error) {
	for _, from := range l.absentRows() {
		rows, err := l.count(ctx, from)
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}

func (l *load) checkLimit(ctx context.Context, absent int64) (err error) {
	var before int64
	if l.Staged {
		before, err = l.count(ctx, l.Table)
	} else {
		before, err = Writer{}.Entry(ctx, l.step, "").RowsBefore(ctx, l.Tx)
	}
	before = max(before, absent) // others may have added rows
	limit, invalid := tally.ParseLimit(l.Sync.MaxDelete)
	if err != nil || invalid != nil || absent <= limit.Count && !limit.Passed(absent, before) {
		return errors.Join(err, invalid)
	}
	return l.failSync(fmt.Sprintf("the sync would delete %s of the %s rows of table %s, which is more than --max-delete %s allows",
		humanize.Comma(absent), humanize.Comma(before), l.Name, l.Sync.MaxDelete),
		fmt.Sprintf("if the input is complete, run the command again with --max-delete %d", absent))
}

var errRowsKept = errors.New("a trigger or rule keeps DELETE from removing them")

func (l *load) deleteStatements() (statements []string) {
	for _, from := range l.absentRows() {
		statements = append(statements, "DELETE FROM "+from)
	}
	return statements
}

// checked runs a change, and then checks the keys that wait for COMMIT. Their violation
// would otherwise be blamed on the next records that are written, or on nothing.
func (l *load) checked(ctx context.Context, change func() error) error {
	checkDeferred, err := l.deferredCheck(ctx)
	if err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	return sqldb.WithDetail(checkDeferred())
}

func (l *load) deleteRows(ctx context.Context) error {
	create, drop := l.childIndexes()
	if err := l.checked(ctx, func() error { return l.Tx.ExecAll(ctx, append(create, l.deleteStatements()...)...) }); err != nil {
		return err
	}
	if err := l.Tx.ExecAll(ctx, drop...); err != nil {
		return err
	}
	// Only now, as the DELETE's lock keeps new foreign keys out.
	if err := l.checkNoCascade(ctx); err != nil {
		return err
	}
	left, err := l.countAbsent(ctx)
	if left > 0 {
		return errRowsKept
	}
	l.toDelete = 0
	return err
}

// isRefusal reports whether the rows are at fault. SQLite's deferred keys give a rejection.
func isRefusal(err error) bool {
	_, rejected := errors.AsType[*errs.Rejection](err)
	return rejected || sqldb.Classify(err) == sqldb.BadData
}

func (l *load) explainDeletion(err error) error {
	switch {
	case errors.Is(err, errs.ErrRefused):
		return errors.New(err.Error()) // a failure, as it is too late to refuse the launch
	case errors.Is(err, errRowsKept), isRefusal(err):
		return l.failSync(fmt.Sprintf("table %s does not give up the rows that the input lacks: %v", l.Name, sqldb.WithDetail(err)),
			"remove what holds them, or add them to the input, and run the same command")
	}
	return fmt.Errorf("cannot delete from table %s: %w", l.Name, err)
}

// checkKeysArrived fails if written records are not in the table under their keys. Someone may
// have deleted their rows. Or a trigger has changed the keys, which does harm only to a
// deletion, as their rows then look absent.
func (l *load) checkKeysArrived(ctx context.Context) error {
	if d, _ := deletionValue.Get(ctx); d.Rows == 0 && (l.Staged || l.Triggered) {
		return nil
	}
	lost, err := l.count(ctx, fmt.Sprintf("%s u WHERE tranche_side = %d AND NOT EXISTS (SELECT 1 FROM %s t WHERE (%s) = (%s))",
		l.unmatched(), inWrittenRecord, l.Table, l.compared("t.%[1]s"), sqldb.Prefixed("u.", l.Key)))
	if lost -= l.lateRejects; err != nil || lost <= 0 {
		return err
	}
	if err := l.checkNoCrash(ctx, l.Identity.Unlogged && !l.Staged); err != nil {
		return adviseOnCrash(err)
	}
	return l.failSync(fmt.Sprintf("table %s lacks %s of the keys that were written to it", l.Name, humanize.Comma(lost)),
		"run the command again; if a trigger changes keys or drops rows, do the same with --set or --where")
}

// failSync has the next launch start over. The input is the likely cause, and going on
// would refuse a file that is sent again, and not read a source table anew.
func (l *load) failSync(problem, next string) error {
	state := "the table is unchanged"
	if !l.Staged {
		state = "the input is upserted, but nothing is deleted"
	}
	return errs.Mark(errs.ErrRestage, errs.Advise(fmt.Errorf("%s; %s", problem, state), next))
}
