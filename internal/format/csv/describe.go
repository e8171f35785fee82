package csv

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/parse"
)

// firstTitle returns the first line above the header that is neither blank nor a comment.
func (s Shape) firstTitle(sample Sample) []byte {
	for range s.Lines {
		line := sample.Text[:textfile.LineEnd(sample.Text)]
		isComment := bytes.HasPrefix(line, []byte(cmp.Or(string(sample.Comment), format.UsualComment)))
		if !isComment && !format.IsBlank(line, s.delimiter()) {
			return line
		}
		sample = sample.after(1)
	}
	return nil
}

func (s Shape) warnings(sample Sample) (warnings []string) {
	if s.doubt != "" {
		warnings = append(warnings, s.doubt)
	}
	if title, line := s.firstTitle(sample), sample.Line+int64(s.Lines); title != nil && s.Titles > 0 {
		warnings = append(warnings, fmt.Sprintf("%s and all else above line %d is left out as a title; if that is right, %s says so", parse.Excerpt(bytes.ToValidUTF8(title, []byte("?"))), line, headerOn(line)))
	}
	switch {
	case s.Escape == quotesAndBackslashes:
		warnings = append(warnings, fmt.Sprintf(`\" is read as a quote and \\ as one backslash, and other backslashes are text; %s reads \n and \N too, and %s reads none`, useEscapes, useNone))
	case s.Escape == Backslash && !s.NoQuotes && s.Delimiter != ',' && s.Delimiter != ';':
		warnings = append(warnings, fmt.Sprintf("the quotes around fields are dropped; if they are text, as where COPY wrote the file, add %s", errs.NoQuotes))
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
