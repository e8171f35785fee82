package xlsx

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A character that XML cannot hold is written by its UTF-16 code, as in _x000D_.
var (
	escaped     = regexp.MustCompile(`_x[Dd][89ABab][[:xdigit:]]{2}__x[Dd][C-Fc-f][[:xdigit:]]{2}_|_x[[:xdigit:]]{4}_`)
	escapeStart = regexp.MustCompile(`^_x[[:xdigit:]]{4}`)
)

// unescape may return text itself.
func unescape(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return escaped.ReplaceAllFunc(text, func(match []byte) []byte {
		code := func(at int) rune {
			n, _ := strconv.ParseUint(string(match[at:at+4]), 16, 16) // the pattern has matched
			return rune(n)
		}
		switch r := code(len("_x")); {
		case len(match) > len("_x000D_"):
			return utf8.AppendRune(nil, utf16.DecodeRune(r, code(len("_x000D__x"))))
		case utf16.IsSurrogate(r):
			return match
		default:
			return utf8.AppendRune(nil, r)
		}
	})
}

var entities = [...]string{'\t': "&#9;", '\n': "&#10;", '\r': "&#13;", '"': "&quot;", '&': "&amp;", '<': "&lt;", '>': "&gt;"}

// appendEscaped appends UTF-8 as XML text with no control characters.
func appendEscaped(out, text []byte) []byte {
	for i, r := range string(text) {
		switch {
		case int(r) < len(entities) && entities[r] != "":
			out = append(out, entities[r]...)
		case r < ' ', r == 0xfffe, r == 0xffff, r == '_' && escapeStart.Match(text[i:]):
			out = fmt.Appendf(out, "_x%04X_", r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
