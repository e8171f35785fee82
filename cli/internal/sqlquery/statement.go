package sqlquery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

// statement is one statement that reads.
type statement struct {
	text string
	// calls are the names that stand where a function's could.
	calls []string
}

var readingKinds = []string{"select", "with", "values", "table", "show", "explain"}

// parse finds no more in the text than where its tokens begin and end.
func parse(dialect sqldb.WritableDialect, text string) (statement, error) {
	if strings.Contains(text, "\x00") {
		return statement{}, errors.New("the statement holds a NUL character")
	}
	var s statement
	var tokens []string
	ended := false
	for start, token := range dialect.Lexer().Tokens(text) {
		switch end := start + len(token); {
		case token == ";":
			ended = true
		case ended:
			return s, errors.New("sql is read-only, and runs one statement at a time")
		case strings.EqualFold(token, "u") && strings.HasPrefix(text[end:], `&"`):
			return s, errors.New(`write the U&"..." name without escapes`)
		default:
			tokens, s.text = append(tokens, token), text[:end]
		}
	}
	for i, token := range tokens {
		// PostgreSQL also takes (x).f for f(x).
		if i+1 < len(tokens) && tokens[i+1] == "(" || i > 0 && tokens[i-1] == "." {
			s.calls = append(s.calls, strings.ToLower(strings.Trim(token, `"`)))
		}
	}
	return s, checkKind(dialect, tokens)
}

func checkKind(dialect sqldb.AdHocQueries, tokens []string) error {
	words := slices.DeleteFunc(tokens, func(token string) bool { return token == "(" })
	if len(words) == 0 {
		return errors.New("the statement is empty")
	}
	kind := strings.ToLower(words[0])
	if kind == "explain" {
		kind = cmp.Or(dialect.ExplainedWrite(words), kind)
	}
	if !slices.Contains(readingKinds, kind) {
		return fmt.Errorf("sql is read-only: it runs SELECT, WITH, VALUES, TABLE, SHOW and EXPLAIN, not %.20s", strings.ToUpper(kind))
	}
	return nil
}
