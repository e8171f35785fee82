package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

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

func (s Shape) warnings(sample Sample, named Escape) (warnings []error) {
	warnings = slices.DeleteFunc([]error{s.commentDoubt, s.doubt}, func(doubt error) bool { return doubt == nil })
	if line := sample.Line + int64(s.Lines); s.Titles > 0 && s.hasTitle(sample) {
		warnings = append(warnings, errs.Errorf("all that is above line %d is left out as a title; if that is right, %s says so", line, headerOn(line)))
	}
	if s.Escape == Pairs && named != Pairs {
		warnings = append(warnings, errs.Errorf(`\" is read as a quote and \\ as one backslash, and other backslashes are text; if that is right, %s says so; %s reads \n and \N too, and %s reads none`,
			Pairs.setting(), useEscapes, useNone))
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

// Settings returns those that make a file which starts with text be read in this dialect.
// It leaves out what is detected anyway, unless an edit of a value could change that.
func (d Dialect) Settings(text []byte, noHeader bool) (settings []errs.Setting) {
	hints := Hints{NoHeader: noHeader, NoQuotes: d.NoQuotes}
	if d.Escape != "" {
		hints.Escape = d.rule()
	}
	sample := Sample{Text: text, Whole: true, Line: 1}
	found, err := Detect(sample, hints)
	if err != nil || found.delimiter() != d.delimiter() {
		settings, hints.Delimiter = append(settings, d.setting()), d.delimiter()
		found, err = Detect(sample, hints)
	}
	if !noHeader && (err != nil || found.Titles > 0) {
		settings = append(settings, errs.NoTitles)
	}
	if d.Escape != "" || bytes.IndexByte(text, '\\') >= 0 && (err != nil || found.Escape != "") {
		settings = append(settings, d.rule().setting())
	}
	if d.NoQuotes {
		settings = append(settings, errs.NoQuotes)
	}
	return settings
}
