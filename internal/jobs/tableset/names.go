package tableset

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/sqldb"
)

// This file puts a file's or table's name into other names, where it must stay one word.

// tableFor fills in a template such as shop.{name}.
func tableFor(template sqldb.TableName, name string) string {
	fill := func(part sqldb.Identifier) string { return strings.ReplaceAll(part.Folded, placeholder, name) }
	return spell(fill(template.Schema), fill(template.Table))
}

// spell writes a table's name as a user would, with quotes only where they matter.
func spell(schema, table string) string {
	part := func(name string) string {
		if strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLower(r) && !unicode.IsDigit(r) }) {
			return sqldb.Quote(name)
		}
		return name
	}
	if schema == "" {
		return part(table)
	}
	return part(schema) + "." + part(table)
}

// fileFor fills in a template such as out/{name}.csv. It escapes, as in a URL, whatever
// would lead to another folder, hide the file or make a pattern of its name.
func fileFor(template, name string) string {
	return strings.ReplaceAll(template, placeholder, escape(name, func(at int, r rune) bool {
		return strings.ContainsRune(`%/\:*?"<>|{}`, r) || at == 0 && r == '.'
	}))
}

// stepName names the step of one of a pattern's tables.
func stepName(pattern, name string) string {
	const longest = 100 // as for any step
	if name = escape(name, func(_ int, r rune) bool { return r == '%' }); pattern != "" {
		name = pattern + "." + name
	}
	if runes := []rune(name); len(runes) > longest {
		hash := fmt.Sprintf("~%016x", xxh3.HashString(name))
		return string(runes[:longest-len(hash)]) + hash
	}
	return name
}

// escape writes the characters that are special, or cannot be printed, as %XX.
func escape(text string, special func(at int, r rune) bool) string {
	var out strings.Builder
	for at, r := range text {
		if !special(at, r) && r != utf8.RuneError && !unicode.Is(unicode.C, r) {
			out.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}
