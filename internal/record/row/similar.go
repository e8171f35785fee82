package row

import (
	"slices"
	"strings"
	"unicode"
)

// Similar reports whether one name may have been meant as the other. They are the same
// but for case and punctuation, a plural, or one slip in a word of some length. Names
// with other digits or another short code, as in sales_2024 or sales_eu, are a series.
func Similar(a, b string) bool {
	if digitsOf(a) != digitsOf(b) {
		return false
	}
	if key := Key(a); key == Key(b) {
		return key != ""
	}
	wordsA, wordsB := trimCommon(strings.Split(Snake(a), "_"), strings.Split(Snake(b), "_"))
	a, b = strings.Join(wordsA, ""), strings.Join(wordsB, "")
	if isPluralOf(a, b) || isPluralOf(b, a) {
		return true
	}
	const shortest = 5 // post and cost are two words
	lettersA, lettersB := []rune(a), []rune(b)
	return max(len(lettersA), len(lettersB)) >= shortest && oneEditApart(lettersA, lettersB)
}

func digitsOf(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsDigit(r) }), " ")
}

func isPluralOf(plural, singular string) bool {
	stem, endsInY := strings.CutSuffix(singular, "y")
	return len(singular) > 2 && (plural == singular+"s" || plural == singular+"es" || endsInY && plural == stem+"ies")
}

// oneEditApart allows for a letter that is added, replaced, or swapped with the next.
func oneEditApart(a, b []rune) bool {
	a, b = trimCommon(a, b)
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && slices.Equal(b, []rune{a[1], a[0]})
}

// trimCommon removes what a and b both start and end with.
func trimCommon[T comparable](a, b []T) (restA, restB []T) {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

// Abbreviates reports whether short is long with letters left out, as cust_no is of
// customer_no, and amt of amount.
func Abbreviates(short, long string) bool {
	letters, rest := []rune(Key(short)), []rune(Key(long))
	if len(letters) < 3 || len(rest) == 0 || letters[0] != rest[0] || digitsOf(short) != digitsOf(long) {
		return false
	}
	for _, letter := range letters {
		at := slices.Index(rest, letter)
		if at < 0 {
			return false
		}
		rest = rest[at+1:]
	}
	return true
}
