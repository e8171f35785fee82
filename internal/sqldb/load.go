package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tranche/tranche/internal/errs"
)

// A Load is a [Plan] at work in one transaction. Its methods are what the dialects'
// loaders have in common.
type Load struct {
	*Plan
	Tx  Tx
	Log *slog.Logger
	// StepID and NoCreate are those of chunk.Control, and are unset on a worker.
	StepID   string
	NoCreate bool
}

// OrderColumns keep the input's order in a helper table: the record's position,
// and the item's place in its batch, as one record may yield several.
const OrderColumns = "tranche_position, tranche_item"

// AddSelfKey adds a key to the plan, unless it is NULL in every row of the input.
func (l Load) AddSelfKey(table *Table, key SelfKey) {
	if !Subset(key.Columns, l.Names()) {
		key.Broken = ""
	}
	if !Subset(slices.Concat(key.Columns, key.Referenced), l.Names()) {
		key.Refers = ""
	}
	if slices.ContainsFunc(key.Columns, func(name string) bool {
		column, found := table.Column(name)
		return !found || column.HasDefault || column.Generated || l.Triggered || l.Writes(name)
	}) {
		l.SelfKeys = append(l.SelfKeys, key)
	}
}

// Updated lists the columns that an upsert can change in a row of the table.
func (l Load) Updated() []string {
	if l.Mode != Upsert || len(l.NonKey()) == 0 {
		return nil
	}
	return append(l.NonKey(), l.Omitted.Generated...)
}

// BlamesDefaults reports whether it matters which refusals come from the columns that
// the input lacks. In publishing that rejects nothing, any refusal fails the job.
func (l Load) BlamesDefaults() bool {
	return len(l.Omitted.Columns) > 0 && (!l.Staged || l.RejectsLate)
}

// DefaultError blames an omitted column. It takes the database's error as text,
// as wrapping that would class the result as bad data.
func (l Load) DefaultError(column, text string) error {
	return fmt.Errorf("table %s: column %q, which the input lacks, cannot take its default: %s; fix the column's default or type, or add it to the input, and run the job again",
		l.Name, column, text)
}

// HelperBody defines a helper table with the written columns only, so that the others
// get their defaults when rows reach the real one. It repeats constraints, to catch a
// bad record while it can still be singled out.
func (l Load) HelperBody(table *Table, define func(Column) (definition string, notNull bool), constraints []string) string {
	var parts []string
	for _, name := range l.Names() {
		column, _ := table.Column(name)
		definition, notNull := define(column)
		if notNull || slices.Contains(l.Key, name) {
			definition += " NOT NULL"
		}
		parts = append(parts, definition)
	}
	parts = append(parts, "tranche_position bigint NOT NULL", "tranche_item integer NOT NULL")
	return strings.Join(append(parts, constraints...), ", ")
}

// CopyableConstraints returns the definitions of the table's constraints that are of one of
// the given kinds, and on written columns only.
func (l Load) CopyableConstraints(table *Table, kinds string) (definitions []string) {
	for _, c := range table.Constraints {
		if strings.Contains(kinds, c.Kind) && Subset(c.Columns, l.Names()) {
			definitions = append(definitions, c.Definition)
		}
	}
	return definitions
}

// StagesUniqueKeys reports whether the staging table may repeat the table's. In an
// upsert rows may repeat. And if the first of a key is rejected late, the next counts.
func (l Load) StagesUniqueKeys() bool { return l.Mode != Upsert && !l.RejectsLate }

// Into is the table with its written columns, as in an INSERT.
func (l Load) Into() string { return l.Table + " (" + QuoteAll(l.Names()) + ")" }

// SelectInOrder selects a helper table's rows in the input's order, so that serial
// columns count as they would in a plain load. It saves the sort if any order will do.
func (l Load) SelectInOrder(helper string) string {
	query := "SELECT " + QuoteAll(l.Names()) + " FROM " + helper + " WHERE true"
	if l.AnyOrder {
		return query
	}
	return query + " ORDER BY " + OrderColumns
}

// OnConflict is the clause that makes an INSERT an upsert.
func (l Load) OnConflict() string {
	clause, others := " ON CONFLICT ("+QuoteAll(l.Key)+") DO ", l.NonKey()
	if len(others) == 0 {
		return clause + "NOTHING"
	}
	return clause + "UPDATE SET " + Join(others, ", ", func(name string) string { return Quote(name) + " = excluded." + Quote(name) })
}

// EachRepeat calls found, in the input's order, for each record of a helper table
// that has the key of an earlier one, with the position of the nearest such.
func (l Load) EachRepeat(ctx context.Context, helper string, found func(position, previous int64)) error {
	var position, previous int64
	return EachRow(ctx, l.Tx.Tx, fmt.Sprintf(`
		SELECT tranche_position, tranche_previous FROM (
			SELECT tranche_position, lag(tranche_position) OVER (PARTITION BY %s ORDER BY tranche_position) AS tranche_previous FROM %s
		) r WHERE tranche_previous < tranche_position ORDER BY 1`, QuoteAll(l.Key), helper),
		nil, []any{&position, &previous}, func() { found(position, previous) })
}

// CheckCount judges the database's count of the rows that it was sent. A trigger
// that drops a row cannot be told from one that routes it elsewhere, and either is
// the table owner's wish, so where the table mayDrop rows that is only logged.
func (l Load) CheckCount(ctx context.Context, sent, stored int64, mayDrop bool) error {
	switch {
	case stored == sent:
	case stored > sent || !mayDrop:
		return fmt.Errorf("table %s took %d of %d rows; if a trigger was added to it, run the job again", l.Name, stored, sent)
	case atomic.CompareAndSwapUint32(&l.warned, 0, 1):
		l.Log.WarnContext(ctx, "the table's triggers or rules drop or divert rows, which still count as written",
			"table", l.Name, "sent", sent, "stored", stored)
	}
	return nil
}

// CheckPublished is CheckCount for an INSERT of a helper table's rows.
func (l Load) CheckPublished(ctx context.Context, helper string, insert sql.Result) error {
	var staged int64
	if err := l.Tx.GetContext(ctx, &staged, "SELECT count(*) FROM "+helper); err != nil {
		return err
	}
	stored, _ := insert.RowsAffected() // an INSERT has a count
	return l.CheckCount(ctx, staged, min(staged, stored), true)
}

var helperName = regexp.MustCompile(`tranche_(stage|batch)_[0-9a-f]+(_[0-9]+)*`)

// IsHelper reports whether a table is one of those that rows pass through.
func IsHelper(table string) bool { return helperName.MatchString(table) }

// HideHelpers puts a table's name for those of its helpers in a database's message.
func HideHelpers(message, table string) string {
	return helperName.ReplaceAllLiteralString(message, table)
}

// Excerpt quotes a value for a message.
func Excerpt(value string) string { return strconv.Quote(Text(value, 100)) }

// Refusef formats an error that refuses a launch.
func Refusef(format string, args ...any) error { return errs.Refuse(errs.Errorf(format, args...)) }

// WithDetail adds the database's detail, which names the key or row at fault.
func WithDetail(err error) error {
	if detailed := detailsOf(err).Message; detailed != "" {
		return Reword(err, detailed)
	}
	return err
}

// WithAdvice adds the next step to a database's error, if its dialect knows one.
func WithAdvice(err error) error {
	if advice := detailsOf(err).Advice; advice != "" {
		return fmt.Errorf("%w; %s", err, advice)
	}
	return err
}

func detailsOf(err error) ErrorDetails {
	source, _ := diagnose(err)
	if d, ok := source.(TableWriter); ok {
		return d.ErrorDetails(err)
	}
	return ErrorDetails{}
}

// Reword returns an error that wraps cause, but reads as text.
func Reword(cause error, text string) error { return reworded{text, cause} }

type reworded struct {
	text  string
	cause error
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }
