package parse

import "time"

// Verbatim is CanonicalTest.
//
//go:fix inline
func (s Spec) Verbatim() func(text []byte) bool { return s.CanonicalTest() }

// PlainTime is CanonicalTime.
//
//go:fix inline
func (s *Style) PlainTime(text []byte) (time.Time, bool) { return s.CanonicalTime(text) }
