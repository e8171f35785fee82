package postgres

import (
	"fmt"
	"slices"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

const (
	// An escape string goes on, escapes and all, in a string on a later line.
	escapes      = `'(?:[^'\\]|\\.|'')*`
	continuation = `'(?:[ \t\f\v]|--[^\n\r]*)*[\n\r](?:[ \t\f\v\n\r]|--[^\n\r]*[\n\r])*`
)

var lexer = sqldb.LazyLexer(sqldb.LexRules{
	Blank:          `[\s\v]+|--[^\n\r]*`,
	Token:          `[eE]` + escapes + `(?:` + continuation + escapes + `)*'?|` + sqldb.Quoted + `|[0-9]+(?:\.[0-9]*)?[eE][-+]?[0-9]+|` + sqldb.Word,
	DollarQuote:    `\$(?:[` + sqldb.Letters + `][` + sqldb.Letters + `0-9]*)?\$`,
	NestedComments: true,
})

func (Dialect) Lexer() *sqldb.Lexer { return lexer() }

func (Dialect) OpensBody(words []string) bool {
	for i := 1; i+2 < len(words); i++ {
		if words[i] == "BEGIN" && words[i+1] == "ATOMIC" {
			return words[i+2] != "END"
		}
	}
	return len(words) > 2 && slices.Equal(words[len(words)-2:], []string{"BEGIN", "ATOMIC"})
}

func (Dialect) LocalTime() string  { return "clock_timestamp()::timestamp" }
func (Dialect) UnixMillis() string { return "(extract(epoch FROM clock_timestamp()) * 1000)::bigint" }

func (Dialect) UnixMillisAt(local string) string {
	return "(extract(epoch FROM " + local + "::timestamptz) * 1000)::bigint"
}

func (Dialect) SecondsBetween(from, to string) string {
	return "extract(epoch FROM " + to + " - " + from + ")"
}

func (Dialect) Greatest(a, b string) string { return "greatest(" + a + ", " + b + ")" }
func (Dialect) JSONElements(array string) string {
	return "json_array_elements_text(" + array + "::json)"
}
func (Dialect) Literal(text string) string { return pq.QuoteLiteral(text) }

func (Dialect) AppendBytesLiteral(sql, value []byte) []byte {
	return fmt.Appendf(sql, "decode('%x', 'hex')", value)
}
