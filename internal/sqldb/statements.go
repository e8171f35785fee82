package sqldb

import (
	"slices"
	"strings"
)

// transactionEnd returns the first command in query that would end the
// transaction, or "".
func (d Dialect) transactionEnd(query string) string {
	if !mayEndTransaction(query) {
		return ""
	}
	inBody := false // of a trigger or a function, which has statements and an END of its own
	for _, words := range d.statements(query) {
		switch command := words[0]; {
		case inBody:
			inBody = command != "END"
		case command == "COMMIT", command == "END", command == "ABORT", command == "ROLLBACK" && !slices.Contains(words, "TO"):
			return command
		case command == "PREPARE" && len(words) == 3 && words[1] == "TRANSACTION":
			return "PREPARE TRANSACTION"
		default:
			inBody = d.opensBody(words)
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
func (d Dialect) statements(query string) [][]string {
	all := [][]string{nil}
	for query != "" {
		length, blank := d.NextToken(query)
		// SQLite takes a byte order mark for a space.
		if token := strings.TrimLeft(query[:length], "\uFEFF"); token == ";" {
			all = append(all, nil)
		} else if !blank && token != "" {
			all[len(all)-1] = append(all[len(all)-1], strings.ToUpper(token))
		}
		query = query[length:]
	}
	return slices.DeleteFunc(all, func(words []string) bool { return words == nil })
}

// opensBody reports whether a statement goes on past its first semicolon.
func (d Dialect) opensBody(words []string) bool {
	if words[0] != "CREATE" {
		return false
	}
	if d == SQLite {
		return slices.Contains(words[:min(3, len(words))], "TRIGGER") && slices.Contains(words, "BEGIN")
	}
	for i := 1; i+2 < len(words); i++ {
		if words[i] == "BEGIN" && words[i+1] == "ATOMIC" {
			return words[i+2] != "END"
		}
	}
	return len(words) > 2 && slices.Equal(words[len(words)-2:], []string{"BEGIN", "ATOMIC"})
}
