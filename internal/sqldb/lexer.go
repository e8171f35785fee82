package sqldb

import (
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// Regular expressions for [LexRules] that most dialects share.
const (
	// Letters is the inside of a character class.
	Letters = `A-Za-z_\x{80}-\x{10FFFF}`
	Word    = `[` + Letters + `][` + Letters + `0-9$]*`
	// Quoted is a string or a quoted identifier, even one that never ends.
	Quoted = `'(?:[^']|'')*'?|"(?:[^"]|"")*"?`
)

// LexRules say where tokens end. The patterns are regular expressions in which a dot
// matches a newline too. A character that matches none is a token by itself.
type LexRules struct {
	// Blank matches spaces or a comment, and Token what else is longer than a character.
	Blank, Token string
	// DollarQuote, if set, matches a delimiter that quotes all up to its repetition.
	DollarQuote string
	// NestedComments says that /* */ comments nest, which Blank cannot express.
	NestedComments bool
}

// A Lexer splits SQL into tokens.
type Lexer struct {
	blank, token, dollarQuote *regexp.Regexp
	nestedComments            bool
}

// LazyLexer compiles the rules on first use, so that other commands do not pay for it.
func LazyLexer(rules LexRules) func() *Lexer {
	return sync.OnceValue(func() *Lexer {
		prefix := func(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?s)^(?:` + pattern + `)`) }
		return &Lexer{prefix(rules.Blank), prefix(rules.Token + `|.`), prefix(rules.DollarQuote), rules.NestedComments}
	})
}

// Tokens yields each token with its offset in text. It leaves out spaces and comments.
func (l *Lexer) Tokens(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(text); {
			length, blank := l.next(text[at:])
			if !blank && !yield(at, text[at:at+length]) {
				return
			}
			at += length
		}
	}
}

func (l *Lexer) next(text string) (length int, blank bool) {
	if length, blank = plainLength(text); length > 0 {
		return length, blank
	}
	if l.nestedComments && strings.HasPrefix(text, "/*") {
		return nestedCommentLength(text), true
	}
	if quote := l.dollarQuote.FindString(text); quote != "" {
		_, rest, _ := strings.Cut(text[len(quote):], quote)
		return len(text) - len(rest), false
	}
	if length = len(l.blank.FindString(text)); length > 0 {
		return length, true
	}
	return len(l.token.FindString(text)), false
}

// plainLength spares the regular expressions what is the same in all SQL, and is most of it:
// spaces, punctuation and simple words. It returns 0 for anything else.
func plainLength(text string) (length int, blank bool) {
	switch text[0] {
	case ' ', '\t', '\n':
		return 1, true
	case '(', ')', ',', ';', '=':
		return 1, false
	}
	for i, c := range []byte(text) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', c == '_', i > 0 && '0' <= c && c <= '9':
		case c == '\'', c == '$', c >= utf8.RuneSelf: // the word may go on, or be a string's prefix
			return 0, false
		default:
			return i, false
		}
	}
	return len(text), false
}

func nestedCommentLength(text string) int {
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

// namedLexer has rules of its own, so that a statement has the same parameters on
// every database.
var namedLexer = LazyLexer(LexRules{
	Blank:       `--[^\n]*|/\*.*?(?:\*/|$)`,
	Token:       `::|:[\pL_][\pL\pN_]*|[Ee]'(?:[^'\\]|\\.|'')*'|` + Quoted + `|[\pL\pN_][\pL\pN_$]*`,
	DollarQuote: `\$(?:[\pL_][\pL\pN_]*)?\$`,
})

// NumberParams replaces each :name with $1, $2 and so on, and returns the names in
// that order. Each use gets its own number, so it can have its own type. Unlike
// sqlx it leaves casts, quoted text and comments as they are.
func NumberParams(statement string) (query string, names []string) {
	return ReplaceParams(statement, NumberedPlaceholder)
}

// ReplaceParams is [NumberParams] with a dialect's own placeholders.
func ReplaceParams(statement string, placeholder func(n int) string) (query string, names []string) {
	var out strings.Builder
	copied := 0
	for at, token := range namedLexer().Tokens(statement) {
		if name, ok := strings.CutPrefix(token, ":"); ok && name != "" && name != ":" {
			names = append(names, name)
			out.WriteString(statement[copied:at] + placeholder(len(names)))
			copied = at + len(token)
		}
	}
	return out.String() + statement[copied:], names
}

// SplitStatements returns each statement of a script as it is written, without its
// semicolon and the comments around it.
func SplitStatements(syntax Syntax, script string) (statements []string) {
	var words []string // since the last semicolon
	start, end, inBody := -1, 0, false
	for at, token := range syntax.Lexer().Tokens(script) {
		if token != ";" {
			if words, end = append(words, strings.ToUpper(token)), at+len(token); start < 0 {
				start = at
			}
			continue
		}
		if len(words) == 0 {
			continue
		}
		if inBody = inBody && words[0] != "END" || !inBody && words[0] == "CREATE" && syntax.OpensBody(words); !inBody {
			statements, start = append(statements, script[start:end]), -1
		}
		words = words[:0]
	}
	if start >= 0 {
		statements = append(statements, script[start:end])
	}
	return statements
}

// TrimTerminator cuts off the semicolons that end a query, and the comments after them, so
// that it can stand in another. If syntax is nil, it goes by what most dialects share.
func TrimTerminator(syntax Syntax, query string) string {
	lexer, end := namedLexer, len(query)
	if syntax != nil {
		lexer = syntax.Lexer
	}
	for at, token := range lexer().Tokens(query) {
		if end = min(end, at); token != ";" {
			end = len(query)
		}
	}
	return strings.TrimRight(query[:end], "; \t\r\n") // an unknown dialect's escapes may hide one
}
