package csv

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/textfile"
)

// hasTitle reports whether some line above the header is neither blank nor a comment.
func (s Shape) hasTitle(sample Sample) bool {
	for range s.Lines {
		line := sample.Text[:textfile.LineEnd(sample.Text)]
		isComment := bytes.HasPrefix(line, []byte(cmp.Or(string(sample.Comment), format.UsualComment)))
		if !isComment && !format.IsBlank(line, s.delimiter()) {
			return true
		}
		sample = sample.after(1)
	}
	return false
}

func (s Shape) warnings(sample Sample) (warnings []error) {
	if s.doubt != nil {
		warnings = append(warnings, s.doubt)
	}
	if line := sample.Line + int64(s.Lines); s.Titles > 0 && s.hasTitle(sample) {
		warnings = append(warnings, errs.Errorf("all that is above line %d is left out as a title; if that is right, %s says so", line, headerOn(line)))
	}
	switch {
	case s.Escape == quotesAndBackslashes:
		warnings = append(warnings, errs.Errorf(`\" is read as a quote and \\ as one backslash, and other backslashes are text; %s reads \n and \N too, and %s reads none`, useEscapes, useNone))
	case s.Escape == Backslash && !s.NoQuotes && s.Delimiter != ',' && s.Delimiter != ';':
		warnings = append(warnings, errs.Errorf("the quotes around fields are dropped; if they are text, as where COPY wrote the file, add %s", errs.NoQuotes))
	}
	return warnings
}

func (s Shape) facts() []string {
	facts := []string{"CSV", "delimiter " + s.String(), fmt.Sprintf("%d fields", s.Width)}
	if s.Delimiter == None {
		facts = []string{"CSV", "one column"}
	}
	if s.Padded {
		facts = append(facts, "spaces after delimiters")
	}
	if s.Escape == Backslash {
		facts = append(facts, "backslash escapes")
		if s.NoQuotes {
			facts = append(facts, "quotes are text")
		}
	}
	return facts
}
