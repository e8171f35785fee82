// Package named finds the :name parameters in SQL. Unlike sqlx it leaves casts,
// quoted text and comments as they are.
package named

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	parameter   = regexp.MustCompile(`^:[\pL_][\pL\pN_]*`)
	word        = regexp.MustCompile(`^[\pL\pN_][\pL\pN_$]*`)
	dollarQuote = regexp.MustCompile(`^\$([\pL_][\pL\pN_]*)?\$`)
	escapedText = regexp.MustCompile(`(?s)^[Ee]'([^'\\]|\\.|'')*'`)
)

// Compile replaces each :name with $1, $2 and so on, and returns the names in
// that order. Each use gets its own number, so it can have its own type.
func Compile(statement string) (query string, names []string) {
	var out strings.Builder
	for rest := statement; rest != ""; {
		if name := parameter.FindString(rest); name != "" {
			names = append(names, name[1:])
			out.WriteString("$" + strconv.Itoa(len(names)))
			rest = rest[len(name):]
			continue
		}
		n := tokenLength(rest)
		out.WriteString(rest[:n])
		rest = rest[n:]
	}
	return out.String(), slices.Clip(names)
}

func tokenLength(text string) int {
	if n := len(escapedText.FindString(text)); n > 0 {
		return n
	}
	tag := dollarQuote.FindString(text)
	for _, pair := range [][2]string{{"'", "'"}, {`"`, `"`}, {"--", "\n"}, {"/*", "*/"}, {"::", ""}, {tag, tag}} {
		if inside, ok := strings.CutPrefix(text, pair[0]); ok && pair[0] != "" {
			_, after, _ := strings.Cut(inside, pair[1])
			return len(text) - len(after)
		}
	}
	return max(1, len(word.FindString(text)))
}
