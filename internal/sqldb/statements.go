package sqldb

import (
	"slices"
	"strings"
)

// transactionEnd returns the first command in query that would end the
// transaction, or "".
func transactionEnd(syntax Syntax, query string) string {
	if !mayEndTransaction(query) {
		return ""
	}
	inBody := false // of a trigger or a function, which has statements and an END of its own
	for _, words := range statements(syntax.Lexer(), query) {
		switch command := words[0]; {
		case inBody:
			inBody = command != "END"
		case command == "COMMIT", command == "END", command == "ABORT", command == "ROLLBACK" && !slices.Contains(words, "TO"):
			return command
		case command == "PREPARE" && len(words) == 3 && words[1] == "TRANSACTION":
			return "PREPARE TRANSACTION"
		default:
			inBody = command == "CREATE" && syntax.OpensBody(words)
		}
	}
	return ""
}

// mayEndTransaction spares nearly all queries the cost of being tokenized.
func mayEndTransaction(query string) bool {
	for part := range strings.SplitSeq(query, ";") {
		part = strings.TrimLeft(part, " \t\n\r\f\v\uFEFF")
		for _, start := range [...]string{"--", "/*", "COMMIT", "END", "ABORT", "ROLLBACK", "PREPARE"} {
			if len(part) >= len(start) && strings.EqualFold(part[:len(start)], start) {
				return true
			}
		}
	}
	return false
}

// statements returns the tokens of each statement that has any, in upper case.
func statements(lexer *Lexer, query string) [][]string {
	all := [][]string{nil}
	for _, token := range lexer.Tokens(query) {
		// SQLite takes a byte order mark for a space.
		if token = strings.TrimLeft(token, "\uFEFF"); token == ";" {
			all = append(all, nil)
		} else if token != "" {
			all[len(all)-1] = append(all[len(all)-1], strings.ToUpper(token))
		}
	}
	return slices.DeleteFunc(all, func(words []string) bool { return words == nil })
}
