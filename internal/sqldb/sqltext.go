package sqldb

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jmoiron/sqlx"
)

// These build and run statements on users' tables. Such a statement holds a user's
// names, so it must not go through [DB.Meta] as those of [Tx.Run] and [Get] do.

// Qualified returns a table's quoted name. The schema may be empty.
func Qualified(schema, table string) string {
	if schema == "" {
		return Quote(table)
	}
	return Quote(schema) + "." + Quote(table)
}

// QuoteAll returns names as a list of identifiers.
func QuoteAll(names []string) string { return Join(names, ", ", Quote) }

// Prefixed is QuoteAll with a table's alias and its dot before each name.
func Prefixed(alias string, names []string) string {
	return Join(names, ", ", func(name string) string { return alias + Quote(name) })
}

// NumberedPlaceholder returns $n.
func NumberedPlaceholder(n int) string { return "$" + strconv.Itoa(n) }

// Join formats each item, and joins the results.
func Join[T any](items []T, separator string, format func(T) string) string {
	return strings.Join(formatEach(items, format), separator)
}

func formatEach[T any](items []T, format func(T) string) []string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(item)
	}
	return parts
}

// Subset reports whether every name of part is in whole.
func Subset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(name string) bool { return !slices.Contains(whole, name) })
}

// SameSet reports whether a and b have the same names, in any order.
func SameSet(a, b []string) bool { return Subset(a, b) && Subset(b, a) }

// ExecAll runs the statements that are not empty, each by itself, until one fails.
func (tx Tx) ExecAll(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if statement == "" {
			continue
		}
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// IsEmpty reports whether a table, given its quoted name, shows no rows.
func (tx Tx) IsEmpty(ctx context.Context, table string) (empty bool, err error) {
	err = tx.GetContext(ctx, &empty, "SELECT NOT EXISTS (SELECT 1 FROM "+table+")")
	return empty, err
}

// EachRow runs a query, scans each row into targets, and then calls use.
func EachRow(ctx context.Context, tx *sqlx.Tx, query string, args, targets []any, use func()) error {
	rows, err := tx.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		use()
	}
	return rows.Err()
}
