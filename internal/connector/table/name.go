package table

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Normalize returns the form in which two column names are compared: without
// case, spaces or punctuation, so that "Customer Id" is customer_id. A name that
// has nothing else, such as "#", keeps its punctuation.
func Normalize(name string) string {
	folded := norm.NFKC.String(cases.Fold().String(norm.NFKC.String(name)))
	kept := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) {
			return r
		}
		return -1
	}, folded)
	if kept == "" {
		return strings.TrimSpace(folded)
	}
	return kept
}

// Match returns the index of the name that want stands for: the one that is
// spelt the same, or else the only one that normalises the same, or else -1.
func Match(names []string, want string) int {
	normal, found, matches := Normalize(want), -1, 0
	for i, name := range names {
		if name == want {
			return i
		}
		if Normalize(name) == normal {
			found = i
			matches++
		}
	}
	if matches != 1 {
		return -1
	}
	return found
}

// identifier is one part of a table's name.
type identifier struct {
	// typed is the text without its quotes; folded is how PostgreSQL reads it.
	typed, folded string
}

type tableName struct{ schema, table identifier }

// parseName reads table or schema.table. Unlike SQL it takes spaces and dashes
// without quotes, which the shell has usually eaten.
func parseName(dialect sqldb.Dialect, text string) (tableName, error) {
	invalid := errs.Usage(fmt.Errorf(`%q is not a table name: write table or schema.table, with double quotes around a part that holds a dot`, text))
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return tableName{}, invalid
	}
	first, rest, ok := cutIdentifier(text)
	if ok && rest == "" {
		return tableName{table: first}, nil
	}
	if !ok || rest[0] != '.' {
		return tableName{}, invalid
	}
	second, rest, ok := cutIdentifier(rest[1:])
	switch {
	case !ok || rest != "":
		return tableName{}, invalid
	case dialect == sqldb.Postgres:
		return tableName{first, second}, nil
	case strings.EqualFold(first.typed, "main"):
		return tableName{table: second}, nil
	}
	return tableName{}, errs.Usage(fmt.Errorf("table %s: SQLite has no schemas; leave %q out, or put the whole name in double quotes", text, first.typed))
}

func cutIdentifier(text string) (id identifier, rest string, ok bool) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text+".", `."`)
		typed := strings.TrimSpace(text[:end])
		return identifier{typed, lowerASCII(typed)}, text[end:], typed != ""
	}
	for i := 1; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `""`):
			i++
		case text[i] == '"':
			typed := strings.ReplaceAll(text[1:i], `""`, `"`)
			return identifier{typed, typed}, strings.TrimSpace(text[i+1:]), typed != ""
		}
	}
	return identifier{}, "", false
}

func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return unicode.ToLower(r)
		}
		return r
	}, text)
}

// sql is the quoted name under which a missing table is created.
func (n tableName) sql() string { return qualified(n.schema.folded, n.table.folded) }

func qualified(schema, table string) string {
	if schema == "" {
		return sqldb.Quote(table)
	}
	return sqldb.Quote(schema) + "." + sqldb.Quote(table)
}

// quoteAll returns names as a list of identifiers.
func quoteAll(names []string) string {
	return joinEach(names, ", ", sqldb.Quote)
}

func joinEach[T any](items []T, separator string, spell func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = spell(item)
	}
	return strings.Join(parts, separator)
}
