package expr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
)

// FromSQL returns the expression that someone who knows SQL may have meant by text,
// or "" if it has none to offer. It also returns the words in double quotes that it has
// taken for columns, as isColumn allows.
func FromSQL(text string, isColumn func(name string) bool) (translated string, columns []string) {
	t := translator{rest: sqlToken.FindAllString(text, -1), isColumn: isColumn}
	if len(t.rest) > maxSQLTokens {
		return "", nil
	}
	translated = t.sequence(func(string) bool { return false })
	if _, err := parseSource(translated, nil); err != nil || translated == text {
		return "", nil
	}
	return translated, t.columns
}

// QuotedOperands returns the literal texts that are compared with another literal. In
// SQL they would be the names of columns.
func QuotedOperands(text string) (names []string) {
	s, err := parseSource(text, nil)
	if err != nil {
		return nil
	}
	isVariable := func(node ast.Node) bool { return is[*ast.IdentifierNode](node) || is[*ast.PointerNode](node) }
	ast.Find(s.root, func(node ast.Node) bool {
		if n, ok := node.(*ast.BinaryNode); ok && is[*ast.StringNode](n.Left) && slices.Contains(sqlTests, n.Operator) && ast.Find(n.Right, isVariable) == nil {
			names = append(names, textOf(n.Left))
		}
		return false
	})
	return names
}

// maxSQLTokens bounds the translator's recursion.
const maxSQLTokens = 1000

var (
	sqlToken = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"\\]|\\.)*"|` + "`[^`]*`" + `|-?\d[\w.]*|[\pL_$][\pL\pN_$.]*(?:\[[^\]]*\])*|<>|[<>=!]=|&&|\|\||\?\?|\*\*|\S`)
	sqlWords = map[string]string{"=": "==", "<>": "!=", "and": "and", "or": "or", "null": "nil", "true": "true", "false": "false"}
	sqlTests = strings.Fields("= == <> != < <= > >= is in not like ilike between contains startsWith endsWith matches")
)

// A translator rewrites SQL a token at a time. It need not refuse what it does not
// know, as the result is parsed.
type translator struct {
	rest     []string
	isColumn func(name string) bool
	columns  []string
}

func (t *translator) peek(ahead int) string {
	if ahead >= len(t.rest) {
		return ""
	}
	return strings.ToLower(t.rest[ahead])
}

func (t *translator) next() (token string) {
	if len(t.rest) > 0 {
		token, t.rest = t.rest[0], t.rest[1:]
	}
	return token
}

func (t *translator) take(word string) bool { return t.peek(0) == word && t.next() != "" }

func endsCondition(word string) bool { return word == "and" || word == "or" || word == ")" }

// sequence translates up to the token that ends it.
func (t *translator) sequence(ends func(word string) bool) string {
	var out []string
	start := 0 // of the current condition
	for len(t.rest) > 0 && !ends(t.peek(0)) {
		phrase := t.phrase(out[start:])
		if out = append(out, phrase); phrase == "and" || phrase == "or" {
			start = len(out)
		}
	}
	return strings.Join(out, " ")
}

// arguments translates the list that follows an opening bracket.
func (t *translator) arguments() (list []string) {
	for more := true; more; more = t.next() == "," {
		list = append(list, t.sequence(func(word string) bool { return word == "," || word == ")" }))
	}
	return list
}

// phrase translates one token or more, given what their condition has before them.
func (t *translator) phrase(before []string) string {
	word, token := t.peek(0), t.next()
	switch {
	case word == "(":
		return "(" + strings.Join(t.arguments(), ", ") + ")"
	case word == "is" && t.take("not"):
		return "!="
	case word == "is":
		return "=="
	case word == "not" && slices.Contains([]string{"in", "like", "ilike"}, t.peek(0)):
		return "not"
	case word == "not":
		return "not (" + t.sequence(endsCondition) + ")"
	case word == "in" && t.take("("):
		return "in [" + strings.Join(t.arguments(), ", ") + "]"
	case word == "like", word == "ilike":
		if pattern := t.peek(0); !strings.HasPrefix(pattern, "'") && !strings.Contains(pattern, "%") { // it may be a column
			return token
		}
		return "matches " + strconv.Quote(likePattern(unquoteSQL(t.next()), word == "ilike"))
	case word == "between":
		low := t.sequence(endsCondition)
		t.next()
		return ">= " + low + " and " + strings.Join(before, " ") + " <="
	case sqlWords[word] != "":
		return sqlWords[word]
	case strings.ContainsAny(token[:1], "'\"`"):
		return t.quoted(token)
	case t.peek(0) == "(" && isWord(word) && t.take("("):
		return t.call(token)
	}
	return token
}

func isWord(token string) bool { return token[0] >= 'a' && token[0] <= 'z' }

// quoted takes a word in single quotes for a column if something that is no name is tested against it.
func (t *translator) quoted(token string) string {
	if name := unquoteSQL(token); token[0] == '"' {
		if name == "" || !t.isColumn(name) {
			return strconv.Quote(name)
		}
		t.columns = append(t.columns, name)
		return Reference(name)
	}
	other := t.peek(1)
	isName := strings.HasPrefix(other, `"`) && t.isColumn(unquoteSQL(t.rest[1])) || other != "" && isWord(other) && sqlWords[other] == "" && other != "nil" && !slices.Contains(sqlTests, other)
	isTest := slices.ContainsFunc(sqlTests, func(test string) bool { return strings.EqualFold(test, t.peek(0)) })
	if token[0] == '`' || isTest && !isName {
		return Reference(unquoteSQL(token))
	}
	return strconv.Quote(unquoteSQL(token))
}

func (t *translator) call(name string) string {
	arguments := t.arguments()
	switch lower := strings.ToLower(name); {
	case lower == "coalesce", lower == "ifnull":
		return "(" + strings.Join(arguments, " ?? ") + ")"
	case lower == "length":
		name = "len"
	case slices.Contains(builtin.Names, lower):
		name = lower
	}
	return name + "(" + strings.Join(arguments, ", ") + ")"
}

func unquoteSQL(token string) string {
	if text, err := strconv.Unquote(token); err == nil || len(token) < 2 {
		return text
	}
	return strings.ReplaceAll(token[1:len(token)-1], "''", "'")
}

var likePart = regexp.MustCompile(`(?s)\\?.`)

func likePattern(like string, anyCase bool) string {
	pattern := likePart.ReplaceAllStringFunc(like, func(part string) string {
		switch part {
		case "%":
			return ".*"
		case "_":
			return "."
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	})
	if anyCase {
		return "(?is)^" + pattern + "$"
	}
	return "(?s)^" + pattern + "$"
}
