package script

import (
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

// MayDelete reports whether a script has a statement that names the table and deletes, truncates
// or drops it. It goes by words alone, and so knows nothing of what a function or a cascade does.
func MayDelete(syntax sqldb.Syntax, script, table string) bool {
	bare := func(name string) string { return strings.ToUpper(strings.Trim(name, "\"`[]")) }
	table = bare(table[strings.LastIndex(table, ".")+1:])
	return slices.ContainsFunc(sqldb.SplitStatements(syntax, script), func(statement string) bool {
		var words []string
		for _, token := range syntax.Lexer().Tokens(statement) {
			words = append(words, bare(token))
		}
		removes := slices.Contains(words, "DELETE") || slices.Contains(words, "TRUNCATE") || strings.HasPrefix(strings.Join(words, " "), "DROP TABLE ")
		return removes && slices.Contains(words, table)
	})
}
