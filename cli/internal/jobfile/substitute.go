package jobfile

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/jobs/script"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/urlname"
)

// A language is what a key's value is written in, which decides how parameters get into it.
type language int

const (
	plainText language = iota
	// address is plain text that is never stored, so it may hold a secret.
	address
	// input is a path or a URL, of which only the query and the user info are not stored.
	input
	expression
	sql
)

func languageOf(key string) language {
	switch key {
	case "from", "to", "notify":
		return address
	case "file":
		return input
	case "where", "set":
		return expression
	case "sql", "query", "before", "after", "check":
		return sql
	}
	return plainText
}

// reference matches ${name}, and $${ which stands for ${ itself.
var reference = regexp.MustCompile(`\$\$\{|\$\{([^{}]*)(\}?)`)

// checkReferences refuses a parameter that is not declared, or may not be used under the key.
func (f *File) checkReferences(e entry, text string) error {
	if languageOf(e.key) == sql {
		return f.checkBindings(e, text)
	}
	for _, match := range reference.FindAllStringSubmatch(text, -1) {
		switch p, declared := findParam(f.Params, match[1]); {
		case match[0] == "$${":
		case match[2] == "":
			return e.mistakef("has a ${ that no } closes; for those two characters themselves, write $${")
		case !declared && languageOf(e.key) == address && !paramName.MatchString(match[1]):
			return e.mistakef("has a ${...} that names no parameter; for ${ itself, write $${") // it may be a password
		case !declared:
			return f.undeclared(e, "${"+match[1]+"}", match[1])
		case p.Role == tranche.Secret && languageOf(e.key) != address && languageOf(e.key) != input:
			return secretMistake(e, p)
		}
	}
	return nil
}

func (f *File) checkBindings(e entry, text string) error {
	for _, p := range f.Params {
		if strings.Contains(text, "${"+p.Name+"}") {
			return e.mistakef("has ${%s}, but in SQL a parameter is bound, never pasted in; write :%s, outside any quotes", p.Name, bindName(p.Name))
		}
	}
	_, names := sqldb.NumberParams(text)
	for _, name := range names {
		switch p, declared := f.boundParam(name); {
		case !declared:
			return f.undeclared(e, ":"+name, name)
		case p.Role == tranche.Secret && e.key != "sql":
			return secretMistake(e, p)
		}
	}
	return nil
}

func secretMistake(e entry, p tranche.Param) error {
	return e.mistakef("is stored, so it cannot hold the secret %s; a secret can be in from, to, notify, an sql step, or the query or user info of a URL to load", p.Name)
}

func (f *File) undeclared(e entry, written, name string) error {
	advice := "declare it under params"
	var names []string
	for _, p := range f.Params {
		names = append(names, p.Name)
	}
	if len(names) > 0 {
		advice += ", where the nearest is " + strconv.Quote(nearest(name, names))
	}
	if languageOf(e.key) == sql {
		advice += ", or put a space after a colon that is meant as one"
	}
	return e.mistakef("has %s, which is no parameter; %s", written, advice)
}

// bindName is a parameter's name in SQL, where a dash would be a minus.
func bindName(name string) string { return strings.ReplaceAll(name, "-", "_") }

func (f *File) boundParam(name string) (tranche.Param, bool) {
	for _, p := range f.Params {
		if bindName(p.Name) == name {
			return p, true
		}
	}
	return tranche.Param{}, false
}

// bindings returns the arguments that the scripts use.
func (r resolver) bindings(scripts ...string) script.Args {
	args := script.Args{}
	for _, text := range scripts {
		_, names := sqldb.NumberParams(text)
		for _, name := range names {
			p, _ := r.boundParam(name) // checkBindings has found it
			arg := script.Arg{Type: param.Type(p.Type)}
			if value, has := r.values[p.Name]; has {
				arg.Text = &value
			}
			args[name] = arg
		}
	}
	return args
}

// ShowArgs returns the values of arguments for people to read, without the secrets.
func (f *File) ShowArgs(args script.Args) map[string]string {
	shown := map[string]string{}
	for name, arg := range args {
		switch p, _ := f.boundParam(name); {
		case arg.Text == nil:
			shown[name] = "NULL"
		case p.Role == tranche.Secret:
			shown[name] = "a secret"
		default:
			shown[name] = *arg.Text
		}
	}
	return shown
}

// errNoValue says that a key's value is only a parameter that was not given.
var errNoValue = errors.New("no value")

// substitute replaces each ${name} in a key's value. What it puts in is not looked at again.
func (r resolver) substitute(e entry, text string) (string, error) {
	switch languageOf(e.key) {
	case sql:
		return text, nil
	case expression:
		text = onOneLine(text)
	case plainText, address, input:
	}
	var out strings.Builder
	copied := 0
	for _, at := range reference.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[copied:at[0]])
		if copied = at[1]; at[2] < 0 {
			out.WriteString("${")
			continue
		}
		p, _ := findParam(r.Params, text[at[2]:at[3]]) // checkReferences has found it
		value, has := r.values[p.Name]
		switch *r.pasted += len(value); {
		case *r.pasted > maxText:
			return "", e.mistakef("brings the text that parameters put into the file to more than %d MiB; shorten them, or split the job", maxText>>20)
		case !has && text == "${"+p.Name+"}":
			return "", errNoValue
		case languageOf(e.key) == expression:
			value = asLiteral(p, value, has, openQuote(text[:at[0]]))
		case !has:
			return "", e.mistakef("needs parameter %s, which has no value; give it one, or a default", p.Name)
		case p.Role == tranche.Secret && languageOf(e.key) == input && !isLeftOutOfName(text[:at[0]], value, text[copied:]):
			return "", secretMistake(e, p)
		case p.Role != tranche.Secret && p.Type != tranche.Path && languageOf(e.key) == input && urlname.HasSecret(value):
			return "", e.mistakef("gets a URL with a query or user info from parameter %s, whose value would be stored; declare it with type: path", p.Name)
		case p.Role != tranche.Secret && isSecret(e.key, text[:at[0]], value, text[copied:]):
			return "", e.mistakef("gets a secret from parameter %s, whose value would be stored; declare it with secret: true, and set %s", p.Name, param.EnvName(p.Name))
		case strings.ContainsAny(value, "\r\n") && p.Type != tranche.Path:
			return "", e.mistakef("needs parameter %s on one line", p.Name)
		case languageOf(e.key) == address && inCredentials(text[:at[0]], text[copied:]),
			languageOf(e.key) == input && urlname.IsWeb(text) && inCredentials(text[:at[0]], text[copied:]) && !strings.HasSuffix(text[:at[0]], "?"):
			value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
		out.WriteString(value)
	}
	return out.String() + text[copied:], nil
}

var (
	hasPassword   = regexp.MustCompile(`(?i)://[^/@]*:[^/]+@|password=[^&]`)
	opensPassword = regexp.MustCompile(`(?i)(://[^/@]*:[^/@]*|password=[^&]*)$`)
)

// isSecret reports whether what stands between two parts of a key's value is the URL to
// notify, or has some of a database's password.
func isSecret(key, before, value, after string) bool {
	return key == "notify" && before == "" && value != "" ||
		languageOf(key) == address && (hasPassword.MatchString(value) || opensPassword.MatchString(before) && inCredentials(before, after))
}

// isLeftOutOfName reports whether a value in the URL of an input is not in the name that is
// stored: it is in the query or the user info, or is a whole URL that has one of them.
func isLeftOutOfName(before, value, after string) bool {
	return before == "" && urlname.HasSecret(value) || urlname.IsWeb(before) && inCredentials(before, after)
}

// inCredentials reports whether what stands between two parts of a URL is in its user,
// password or query, where it must be escaped.
func inCredentials(before, after string) bool {
	_, rest, isURL := strings.Cut(before, "://")
	authority, _, _ := strings.Cut(after, "/")
	return isURL && (strings.Contains(rest, "?") || !strings.Contains(rest, "/") && strings.Contains(authority, "@"))
}

// onOneLine joins the lines of an expression, as a command takes one on each line. A
// comment would then take in the rest, so it is left out.
func onOneLine(text string) string {
	var joined strings.Builder
	var quote byte
	for line := range strings.Lines(strings.TrimSpace(text)) {
		for i := 0; i < len(line); i++ {
			if quote == 0 && strings.HasPrefix(line[i:], "//") {
				line = line[:i]
				break
			}
			quote, i = quoteAfter(line, i, quote)
		}
		if quote == 0 {
			line = strings.TrimSuffix(line, "\n") + " "
		}
		joined.WriteString(line)
	}
	return strings.TrimSpace(joined.String())
}

// asLiteral writes a value into an expression so that it stays a value: pasted as it is,
// 2026-01-31 would be a subtraction. quote is the one that is open there, or 0.
func asLiteral(p tranche.Param, value string, has bool, quote byte) string {
	quoted := strconv.Quote(value)
	switch inner := quoted[1 : len(quoted)-1]; {
	case quote == '"':
		return inner
	case quote == '\'':
		return strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(inner)
	case quote == '`':
		return strings.ReplaceAll(value, "`", "``")
	case !has:
		return "nil"
	case p.Type == tranche.Int || p.Type == tranche.Float:
		return "(" + value + ")"
	case p.Type == tranche.Bool:
		return value
	}
	return quoted
}

// openQuote returns the quote that the start of an expression leaves open, or 0.
func openQuote(start string) (quote byte) {
	for i := 0; i < len(start); i++ {
		quote, i = quoteAfter(start, i, quote)
	}
	return quote
}

// quoteAfter reads the byte or escape at i. It returns the quote that is then open, and
// the index of the last byte read.
func quoteAfter(text string, i int, open byte) (quote byte, last int) {
	switch c := text[i]; {
	case c == open:
		return 0, i
	case c == '\\' && open != 0 && open != '`':
		return open, i + 1
	case c == '"' || c == '\'' || c == '`':
		return cmp.Or(open, c), i
	}
	return open, i
}
