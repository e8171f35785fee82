package row

import (
	"bytes"
	"slices"
)

// A Field is one value as the input has it, before it is parsed as a [Kind]. Its
// text is valid UTF-8 and never changes.
//
// The names Text and Form are stored in the ledger, so they cannot be changed.
type Field struct {
	Text []byte
	Form Form
}

// Form is how a field was written in the input.
type Form uint8

// The forms.
const (
	Absent      Form = iota // no value at all, or JSON's null
	Unquoted                // NULL if it is empty, or one of the Nulls
	Quoted                  // in a text column it stays text, even if it is empty
	JSONString              // in a JSON column it keeps its quotes
	JSONLiteral             // a number, true or false
	JSONNested              // an object or an array
)

// Nulls are the texts that mean NULL, besides an empty field. The empty one stands
// for "", and one that is itself in quotes counts with or without them.
type Nulls []string

// Has reports whether the field is NULL in a column of the given kind. Quotes
// keep text as text, as in psql; no other kind has an empty value.
func (n Nulls) Has(field Field, kind Kind) bool {
	text := field.Text
	switch {
	case field.Form == Absent:
		return true
	case kind == Text && field.Form == Quoted, kind == JSON && field.Form == JSONString:
		return slices.ContainsFunc(n, func(null string) bool { return len(null)+len(text) == 0 || isQuoted(null, text) })
	case kind != Text:
		text = TrimSpace(text)
	}
	for _, null := range n {
		if string(text) == null || isQuoted(null, text) {
			return true
		}
	}
	return len(text) == 0 && (kind != Text || field.Form == Unquoted)
}

// isQuoted reports whether null is text in double quotes.
func isQuoted(null string, text []byte) bool {
	return len(null) == len(text)+2 && null[0] == '"' && null[len(null)-1] == '"' && null[1:len(null)-1] == string(text)
}

// TrimSpace is [bytes.TrimSpace], but quicker where there is nothing to trim.
func TrimSpace(text []byte) []byte {
	if len(text) > 0 && text[0]-'!' < '~'-' ' && text[len(text)-1]-'!' < '~'-' ' {
		return text
	}
	return bytes.TrimSpace(text)
}
