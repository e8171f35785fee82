package sqldb

import (
	"regexp"
	"strings"
	"sync"
)

const (
	letter = `A-Za-z_\x{80}-\x{10FFFF}`
	word   = `[` + letter + `][` + letter + `0-9$]*`
	quoted = `'(?:[^']|'')*'?|"(?:[^"]|"")*"?`
	// An escape string goes on, escapes and all, in a string on a later line.
	escapes      = `'(?:[^'\\]|\\.|'')*`
	continuation = `'(?:[ \t\f\v]|--[^\n\r]*)*[\n\r](?:[ \t\f\v\n\r]|--[^\n\r]*[\n\r])*`
)

// pattern compiles on first use, so that other commands do not pay for it.
func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

var (
	postgresBlank = pattern(`^(?:[\s\v]+|--[^\n\r]*)`)
	postgresToken = pattern(`(?s)^(?:[eE]` + escapes + `(?:` + continuation + escapes + `)*'?|` + quoted + `|[0-9]+(?:\.[0-9]*)?[eE][-+]?[0-9]+|` + word + `|.)`)
	dollarQuote   = pattern(`^\$(?:[` + letter + `][` + letter + `0-9]*)?\$`)
	sqliteBlank   = pattern(`(?s)^(?:\s+|--[^\n]*|/\*.*?(?:\*/|$))`)
	// A parameter may end in brackets that hold anything but a space.
	sqliteToken = pattern(`(?s)^(?:` + quoted + "|`[^`]*`?|" + `\[[^\]]*\]?|[$@:#](?:[` + letter + `0-9$]|::)+(?:\([^\s)]*\)?)?|` + word + `|.)`)
)

// NextToken measures the token, space or comment that text starts with.
func (d Dialect) NextToken(text string) (length int, blank bool) {
	blanks, tokens := sqliteBlank, sqliteToken
	if d == Postgres {
		if strings.HasPrefix(text, "/*") {
			return nestedComment(text), true
		}
		if quote := dollarQuote().FindString(text); quote != "" {
			_, rest, _ := strings.Cut(text[len(quote):], quote)
			return len(text) - len(rest), false
		}
		blanks, tokens = postgresBlank, postgresToken
	}
	if length = len(blanks().FindString(text)); length > 0 {
		return length, true
	}
	return len(tokens().FindString(text)), false
}

func nestedComment(text string) int {
	for at, depth := 0, 0; at+1 < len(text); at++ {
		switch text[at : at+2] {
		case "/*":
			at, depth = at+1, depth+1
		case "*/":
			if at, depth = at+1, depth-1; depth == 0 {
				return at + 1
			}
		}
	}
	return len(text)
}
