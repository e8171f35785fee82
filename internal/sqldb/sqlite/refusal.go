package sqlite

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file tells whose fault a refused write is: a record's, or that of a column which
// the input lacks. SQLite says so only in its messages.

func (Dialect) ErrorDetails(err error) sqldb.ErrorDetails {
	text := err.Error()
	details := sqldb.ErrorDetails{
		ForeignKey: strings.Contains(text, "FOREIGN KEY constraint failed"),
		Unique:     strings.Contains(text, "UNIQUE constraint failed"),
		Unfit:      strings.Contains(text, "SQL logic error"),
	}
	if strings.Contains(text, "database or disk is full") {
		details.Advice = "free some space, or if an AUTOINCREMENT column has reached its largest value, lower that in the table and in sqlite_sequence; then run the job again"
	}
	return details
}

func (l loader) ExplainRefusal(_ context.Context, write func() error) error {
	err := write()
	if sqldb.Classify(err) == sqldb.BadData {
		return l.explain(err)
	}
	return sqldb.WithAdvice(err)
}

func (l loader) explain(err error) error {
	if sqldb.Classify(err) != sqldb.BadData {
		return fmt.Errorf("table %s: %w", l.Name, sqldb.WithAdvice(err))
	}
	text := strings.TrimPrefix(err.Error(), "constraint failed: ")
	if fault := l.omittedError(text); fault != nil {
		return fault
	}
	return errs.Reject(sqldb.Reword(err, sqldb.HideHelpers(text, l.Name)), errs.NoItem)
}

var failedConstraint = regexp.MustCompile(`(?s)^(UNIQUE|NOT NULL|CHECK) constraint failed: (.*) \(\d+\)$`)

// omittedError returns nil unless the message names omitted columns only.
func (l loader) omittedError(message string) error {
	failed := failedConstraint.FindStringSubmatch(message)
	if failed == nil || l.Triggered || failed[1] == "UNIQUE" && l.Omitted.PartialKey {
		return nil
	}
	subject := failed[2]
	if failed[1] != "CHECK" {
		subject = strings.ReplaceAll(subject, strings.Trim(l.Table, `"`)+".", "")
	}
	named := func(column string) bool { return containsWord(subject, column) }
	i := slices.IndexFunc(l.Omitted.Columns, named)
	if i < 0 || slices.ContainsFunc(append(l.Names(), l.Omitted.Generated...), named) {
		return nil
	}
	return l.DefaultError(l.Omitted.Columns[i], message)
}

var nonWord = regexp.MustCompile(`[^\pL\pN_]+`)

func containsWord(text, word string) bool {
	spaced := func(s string) string { return nonWord.ReplaceAllString(" "+strings.ToLower(s)+" ", " ") }
	return strings.Contains(spaced(text), spaced(word))
}
