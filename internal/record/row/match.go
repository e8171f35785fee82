package row

import (
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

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
