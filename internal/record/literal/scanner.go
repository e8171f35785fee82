package literal

import (
	"bytes"
	"strings"
)

// spaces are those that PostgreSQL skips.
const spaces = " \t\n\r\v\f"

// A scanner reads a literal. After a mismatch it stays failed.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }
func (s *scanner) skipSpace()      { s.rest = bytes.TrimLeft(s.rest, spaces) }

func (s *scanner) done() bool {
	s.skipSpace()
	return !s.failed && len(s.rest) == 0
}

func (s *scanner) take(c byte) (taken bool) {
	s.rest, taken = bytes.CutPrefix(s.rest, []byte{c})
	return taken
}

// takeToken is take after any spaces.
func (s *scanner) takeToken(c byte) bool {
	s.skipSpace()
	return s.take(c)
}

// takeOneOf fails unless the next byte is in set.
func (s *scanner) takeOneOf(set string) byte {
	for _, c := range []byte(set) {
		if s.take(c) {
			return c
		}
	}
	s.failed = true
	return 0
}

// until reads up to one of ends, and removes backslashes. escapedTo is the length
// of the text up to the last byte that had one.
func (s *scanner) until(ends string) (text []byte, escapedTo int) {
	for len(s.rest) > 0 && strings.IndexByte(ends, s.rest[0]) < 0 {
		if s.rest[0] == '\\' && len(s.rest) > 1 {
			s.rest, escapedTo = s.rest[1:], len(text)+1
		}
		text, s.rest = append(text, s.rest[0]), s.rest[1:]
	}
	return text, escapedTo
}

// appendQuoted quotes a part in the way that every kind of literal takes.
func appendQuoted(out, text []byte) []byte {
	out = append(out, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return append(out, '"')
}
