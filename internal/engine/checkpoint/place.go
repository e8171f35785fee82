package checkpoint

import (
	"fmt"
	"strings"
)

// A Place is where a record is, as a person would look for it.
type Place struct {
	Source string
	// Line is 0 for an input without lines.
	Line     int64
	Position int64
	// Vacant counts the earlier positions that its number leaves out.
	Vacant int64
}

// Number is the record's line, or else its count from 1.
func (p Place) Number() int64 {
	if p.Line > 0 {
		return p.Line
	}
	return p.Position - p.Vacant + 1
}

func (p Place) unit() string {
	if p.Line > 0 {
		return strings.TrimSpace(p.Source + " line")
	}
	return strings.TrimSpace(p.Source + " record")
}

func (p Place) String() string { return fmt.Sprintf("%s %d", p.unit(), p.Number()) }

// Through describes the records from p to last.
func (p Place) Through(last Place) string {
	switch {
	case p == last:
		return p.String()
	case p.Source != last.Source:
		return fmt.Sprintf("%s to %s", p, last)
	}
	return fmt.Sprintf("%ss %d to %d", p.unit(), p.Number(), last.Number())
}
