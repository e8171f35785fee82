package script

import (
	"regexp"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

const identifier = `(?:"[^"]+"|[\pL\pN_$]+)`

// writtenName is for tokens that each have one space after them.
var writtenName = regexp.MustCompile(`(?i)\b(?:UPDATE|INTO|DELETE FROM|TRUNCATE(?: TABLE)?|REFRESH MATERIALIZED VIEW(?: CONCURRENTLY)?) (?:ONLY )?(` +
	identifier + `(?: \. ` + identifier + `)?) `)

// WrittenTables returns the names that follow INTO, UPDATE and the like. As [MayDelete]
// does, it goes by words alone.
func WrittenTables(syntax sqldb.Syntax, script string) (names []string) {
	var code strings.Builder
	for _, token := range syntax.Lexer().Tokens(script) {
		if !strings.HasPrefix(token, "'") {
			code.WriteString(token + " ")
		}
	}
	for _, match := range writtenName.FindAllStringSubmatch(code.String(), -1) {
		names = append(names, strings.Replace(match[1], " . ", ".", 1))
	}
	return names
}
