package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

// A parameter may end in brackets that hold anything but a space.
const parameter = `[$@:#](?:[` + sqldb.Letters + `0-9$]|::)+(?:\([^\s)]*\)?)?`

var lexer = sqldb.LazyLexer(sqldb.LexRules{
	Blank: `\s+|--[^\n]*|/\*.*?(?:\*/|$)`,
	Token: sqldb.Quoted + "|`[^`]*`?|" + `\[[^\]]*\]?|` + parameter + `|` + sqldb.Word,
})

func (Dialect) Lexer() *sqldb.Lexer { return lexer() }

func (Dialect) OpensBody(words []string) bool {
	return slices.Contains(words[:min(3, len(words))], "TRIGGER") && slices.Contains(words, "BEGIN")
}

func (Dialect) LocalTime() string  { return "strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime')" }
func (Dialect) UnixMillis() string { return "CAST(unixepoch('subsec') * 1000 AS integer)" }

func (Dialect) UnixMillisAt(local string) string {
	return "CAST(unixepoch(" + local + ", 'utc', 'subsec') * 1000 AS integer)"
}

func (Dialect) SecondsBetween(from, to string) string {
	return "(julianday(" + to + ") - julianday(" + from + ")) * 86400"
}

func (Dialect) Greatest(a, b string) string      { return "max(" + a + ", " + b + ")" }
func (Dialect) JSONElements(array string) string { return "json_each(" + array + ")" }
func (Dialect) Literal(text string) string       { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (Dialect) AppendBytesLiteral(sql, value []byte) []byte { return fmt.Appendf(sql, "x'%x'", value) }
