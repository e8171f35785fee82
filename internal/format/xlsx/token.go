package xlsx

import (
	"bytes"
	"encoding/xml"
	"strings"
	"unicode/utf8"
)

// This file cuts XML into tags and texts. A sheet has millions, for which encoding/xml would
// take most of a load's time, so that is left only the texts that need decoding.

// enclosed are the kinds of markup that are not tags, by how they start and end.
var enclosed = [][2]string{{"<!--", "-->"}, {cdataStart, "]]>"}, {"<?", "?>"}}

const cdataStart = "<![CDATA["

// splitXML is a bufio.SplitFunc. It gives no token that is unfinished.
func splitXML(data []byte, _ bool) (length int, token []byte, _ error) {
	if length = tokenLength(data); length <= 0 {
		return 0, nil, nil
	}
	return length, data[:length], nil
}

func tokenLength(data []byte) int {
	if len(data) < 2 || data[0] != '<' {
		return bytes.IndexByte(data, '<')
	}
	if data[1] == '!' || data[1] == '?' {
		for _, ends := range enclosed {
			if rest, found := bytes.CutPrefix(data, []byte(ends[0])); found {
				if _, rest, found = bytes.Cut(rest, []byte(ends[1])); !found {
					return 0
				}
				return len(data) - len(rest)
			}
		}
	}
	var quote byte
	for i, c := range data {
		switch {
		case quote == 0 && c == '>':
			return i + 1
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
	}
	return 0
}

// decode returns what a text or a CDATA section stands for, which may be raw itself.
func decode(raw []byte) (_ []byte, ok bool) {
	if raw[0] != '<' && bytes.IndexByte(raw, '&') < 0 && bytes.IndexByte(raw, '\r') < 0 {
		return raw, utf8.Valid(raw)
	}
	token, _ := xml.NewDecoder(bytes.NewReader(raw)).RawToken() // with an error there is none
	text, ok := token.(xml.CharData)
	return text, ok
}

// An element is a start tag. Its attributes are valid until the next one is read.
type element struct {
	name       string
	attributes []attribute
}

type attribute struct{ name, value string }

// parse reads what is within a tag's brackets, and reports whether it is well-formed.
func (e *element) parse(tag string) bool {
	end := 0
	for end < len(tag) && tag[end] > ' ' {
		end++
	}
	e.name, e.attributes = tag[:end], e.attributes[:0]
	for rest := strings.TrimSpace(tag[end:]); rest != ""; {
		name, value, _ := strings.Cut(rest, "=")
		if value = strings.TrimSpace(value); value == "" || value[0] != '"' && value[0] != '\'' {
			return false
		}
		var ok bool
		if value, rest, ok = strings.Cut(value[1:], value[:1]); ok && strings.Contains(value, "&") {
			var text []byte
			text, ok = decode([]byte(value))
			value = string(text)
		}
		if !ok {
			return false
		}
		if name = strings.TrimSpace(name); !strings.HasPrefix(name, "xmlns:") {
			e.attributes = append(e.attributes, attribute{localName(name), value})
		}
	}
	return e.name != "" && utf8.ValidString(tag)
}

// localName leaves out any namespace, as that differs in strict workbooks.
func localName(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }

// attr returns "" for an attribute that is missing.
func (e element) attr(name string) string {
	for _, a := range e.attributes {
		if a.name == name {
			return a.value
		}
	}
	return ""
}

func (e element) is(name string) bool { return e.attr(name) == "1" || e.attr(name) == "true" }
