package sqlite

import (
	"slices"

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
