package format

import (
	"slices"

	"github.com/tranche/tranche/internal/errs"
)

// RefuseTextOptions is for a format that is not text. It refuses the options that describe
// text, apart from those that the format takes too.
func (f *File) RefuseTextOptions(formatName string, takes ...errs.Setting) error {
	o := &f.Options
	for _, option := range []struct {
		errs.Setting
		given bool
	}{
		{errs.Delimiter, o.Delimiter != ""}, {errs.Encoding, o.Encoding != ""}, {errs.NoQuotes, o.NoQuotes}, {errs.Escape, o.Escape != ""},
		{errs.Comment, o.Comment != ""}, {errs.Setting{Flag: "--widths"}, o.Widths != nil}, {errs.PadRows, o.PadRows},
		{errs.NoHeader, o.NoHeader}, {errs.SkipLines, o.SkipLines > 0}, {errs.SkipFooter, o.SkipFooter > 0},
	} {
		if option.given && !slices.Contains(takes, option.Setting) {
			return errs.Usage(errs.Errorf("%s is %s, which has no use for %s; leave that out", f.Object, formatName, option.Setting))
		}
	}
	return nil
}
