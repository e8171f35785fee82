package row

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxName is where PostgreSQL cuts a name, in bytes.
const maxName = 63

// A Name is a field's name as the file has it, and as a column would.
type Name struct {
	// Title is as the file has it. It may be empty or repeated.
	Title string `json:"title"`
	// Column is unique in the file, and needs no care in SQL.
	Column string `json:"column"`
}

func (n Name) String() string {
	if n.Title == "" {
		return n.Column
	}
	return n.Title
}

// Unnamed reports whether the field's place in the header is empty.
func (n Name) Unnamed() bool { return n.Title == "" }

// Snake turns "Customer Id" into customer_id, cut to a length that SQL keeps.
func Snake(title string) string {
	words := strings.FieldsFunc(strings.ToLower(norm.NFC.String(title)), func(r rune) bool { return !isWordRune(r) })
	return strings.TrimRight(cut(strings.Join(words, "_"), maxName), "_")
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}

// systemColumns are in every PostgreSQL table.
var systemColumns = []string{"xmin", "xmax", "cmin", "cmax", "ctid", "tableoid"}

// Names gives each title a column name of its own.
func Names(titles []string) []Name {
	names, taken := make([]Name, len(titles)), map[string]bool{}
	for i, title := range titles {
		names[i].Title = strings.TrimSpace(title)
		column := Snake(title)
		if slices.Contains(systemColumns, column) {
			column += "_"
		}
		if column != "" && !taken[column] {
			names[i].Column, taken[column] = column, true
		}
	}
	// Made-up names come second, so that they never take a real one.
	tried := map[string]int{}
	for i := range names {
		if names[i].Column != "" {
			continue
		}
		base := Snake(names[i].Title)
		column := base
		if base == "" {
			base = "column_" + strconv.Itoa(i+1)
			column = base
		}
		for taken[column] || slices.Contains(systemColumns, column) {
			tried[base]++
			suffix := "_" + strconv.Itoa(tried[base]+1)
			column = cut(base, maxName-len(suffix)) + suffix
		}
		names[i].Column, taken[column] = column, true
	}
	return names
}

// ColumnName is the column's name for a title that stands alone.
func ColumnName(title string) string { return Names([]string{title})[0].Column }

// NextName names a field that turns up after the others, as a JSON key may.
func NextName(others []Name, title string) Name {
	column := ColumnName(title)
	base := cut(column, maxName-len("_16384"))
	for n := 2; slices.ContainsFunc(others, func(other Name) bool { return other.Column == column }); n += 1 + n/16 {
		column = base + "_" + strconv.Itoa(n)
	}
	return Name{Title: title, Column: column}
}

// Exactly returns names that are already unique, such as a table's, as they are.
func Exactly(columns []string) []Name {
	names := make([]Name, len(columns))
	for i, column := range columns {
		names[i] = Name{Title: column, Column: column}
	}
	return names
}

// List joins names for a message.
func List(names []Name) string {
	const most = 30
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, strconv.Quote(name.String()))
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}

// Match returns for each of a file's fields the index of its target, or -1. Case,
// spaces and punctuation are ignored, so that "Customer Id" is customer_id.
func Match(fields, targets []Name) []int { return headerMatcher.match(fields, targets) }

// Find returns the index of the column that name stands for, or -1. It is [Match]
// for one name from a program or a database, rather than from a file's header.
func Find(columns []string, name string) int {
	return identifierMatcher.match(Exactly([]string{name}), Exactly(columns))[0]
}

// A matcher pairs names one to one. It compares them by each of its keys in turn,
// from the exact to the loosest. Only by the exact key may it take the first of
// several candidates.
type matcher struct {
	keys []func(Name) string
	// pairEmpty lets two names match by having an empty key.
	pairEmpty bool
}

var (
	headerMatcher = matcher{keys: []func(Name) string{
		func(n Name) string { return n.Title },
		func(n Name) string { return n.Column },
		func(n Name) string { return Key(n.Column) },
		func(n Name) string { return Key(cut(n.Title, maxName)) },
	}}
	identifierMatcher = matcher{pairEmpty: true, keys: []func(Name) string{
		func(n Name) string { return n.Title },
		func(n Name) string { return foldedKey(n.Title) },
	}}
)

func (m matcher) match(fields, targets []Name) []int {
	matches, taken := slices.Repeat([]int{-1}, len(fields)), make([]bool, len(targets))
	left := min(len(fields), len(targets))
	for pass, keyOf := range m.keys {
		if left == 0 {
			break
		}
		free := map[string][]int{}
		for j, target := range targets {
			if key := keyOf(target); !taken[j] && (key != "" || m.pairEmpty) {
				free[key] = append(free[key], j)
			}
		}
		for i, field := range fields {
			if matches[i] >= 0 {
				continue
			}
			key := keyOf(field)
			if found := free[key]; len(found) == 1 || len(found) > 1 && pass == 0 {
				matches[i], taken[found[0]], free[key] = found[0], true, found[1:]
				left--
			}
		}
	}
	return matches
}

// Key is what is left of a name without case, spaces and punctuation.
func Key(name string) string { return wordRunes(strings.ToLower(norm.NFC.String(name))) }

// foldedKey is [Key] with Unicode's full case and compatibility folding, by which ß
// is ss. A name that has only punctuation, such as "#", keeps it.
func foldedKey(name string) string {
	folded := norm.NFKC.String(cases.Fold().String(norm.NFKC.String(name)))
	if key := wordRunes(folded); key != "" {
		return key
	}
	return strings.TrimSpace(folded)
}

func wordRunes(text string) string {
	return strings.Map(func(r rune) rune {
		if !isWordRune(r) {
			return -1
		}
		return r
	}, text)
}
