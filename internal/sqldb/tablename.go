package sqldb

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs"
)

// An Identifier is one part of a table's name.
type Identifier struct {
	// Typed is the text without its quotes. Folded is in lower case, unless it had them.
	Typed, Folded string
}

// A TableName is a name as a user has typed it. Its Schema may be empty.
type TableName struct{ Schema, Table Identifier }

// SQL is the quoted name under which a missing table is created.
func (n TableName) SQL() string { return Qualified(n.Schema.Folded, n.Table.Folded) }

// SplitTableName reads table or schema.table. Unlike SQL it takes spaces and dashes
// without quotes, which the shell has usually removed.
func SplitTableName(text string) (name TableName, err error) {
	var rest string
	var ok bool
	if name.Table, rest, ok = cutIdentifier(text); ok && strings.HasPrefix(rest, ".") {
		name.Schema = name.Table
		name.Table, rest, ok = cutIdentifier(rest[1:])
	}
	if !ok || rest != "" || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return TableName{}, errs.Usage(fmt.Errorf(`%q is not a table name: write table or schema.table, with double quotes around a part that holds a dot`, text))
	}
	return name, nil
}

func cutIdentifier(text string) (id Identifier, rest string, ok bool) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, `"`) {
		end := strings.IndexAny(text+".", `."`)
		typed := strings.TrimSpace(text[:end])
		return Identifier{typed, LowerASCII(typed)}, text[end:], typed != ""
	}
	for i := 1; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `""`):
			i++
		case text[i] == '"':
			typed := strings.ReplaceAll(text[1:i], `""`, `"`)
			return Identifier{typed, typed}, strings.TrimSpace(text[i+1:]), typed != ""
		}
	}
	return Identifier{}, "", false
}

// LowerASCII folds case as databases do in names, which leaves other letters alone.
func LowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return unicode.ToLower(r)
		}
		return r
	}, text)
}
