package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs"
)

const (
	// None is the delimiter of a file with one column. It is never found, since no
	// record has a line end outside quotes.
	None = '\n'
	// maxDelimiter is the most bytes in a delimiter.
	maxDelimiter = 16
)

var delimiterNames = map[string]byte{"comma": ',', "semicolon": ';', "tab": '\t', "pipe": '|', "space": ' ', "none": None}

// ParseDelimiter reads a delimiter's name, or its characters, which may be spelled as
// in \t, \x01, \001 and \u00a7. The empty text gives the empty text.
func ParseDelimiter(text string) (string, error) {
	if named, ok := delimiterNames[strings.ToLower(text)]; ok {
		return string(rune(named)), nil
	}
	delimiter := text
	if len(text) > 1 {
		var spelled strings.Builder
		for rest := text; rest != ""; {
			r, _, tail, err := strconv.UnquoteChar(rest, 0)
			if err != nil {
				return "", fmt.Errorf(`the delimiter %q has a backslash that is not as in \t, \x01, \u00a7 or \\`, text)
			}
			spelled.WriteRune(r)
			rest = tail
		}
		delimiter = spelled.String()
	}
	switch {
	case len(delimiter) > maxDelimiter, strings.ContainsAny(delimiter, "\"\r\n\x00"), strings.ContainsRune(delimiter, utf8.RuneError):
		return "", fmt.Errorf("the delimiter %q must be at most %d bytes of UTF-8, with no quote, line end or NUL", text, maxDelimiter)
	case len(delimiter) > 1 && strings.Trim(delimiter, "abcdefghijklmnopqrstuvwxyz") == "":
		return "", fmt.Errorf("the delimiter %q is not comma, semicolon, tab, pipe, space or none", text)
	}
	return delimiter, nil
}

// delimitedBy returns the dialect with another delimiter, which is not empty.
func (d Dialect) delimitedBy(delimiter string) Dialect {
	if d.Delimiter, d.Long = delimiter[0], ""; len(delimiter) > 1 {
		d.Long = delimiter
	}
	return d
}

func (d Dialect) delimiter() string { return cmp.Or(d.Long, string(rune(d.Delimiter))) }

// String returns the delimiter as [ParseDelimiter] takes it.
func (d Dialect) String() string {
	for name, delimiter := range delimiterNames {
		if delimiter == d.Delimiter && d.Long == "" {
			return name
		}
	}
	quoted := strconv.Quote(d.delimiter())
	return quoted[1 : len(quoted)-1]
}

// setting returns what names the delimiter.
func (d Dialect) setting() errs.Setting { return errs.Delimiter.With(d.String()) }

// endsInLong reports whether text ends in a long delimiter. Those that overlap count from
// the left, so a||| ends in a field's first character.
func (d *Dialect) endsInLong(text []byte) bool {
	long := []byte(d.Long)
	if !bytes.HasSuffix(text, long) {
		return false
	}
	for run, found := text[len(bytes.TrimRight(text, d.Long)):], true; found; {
		if _, run, found = bytes.Cut(run, long); found && len(run) == 0 {
			return true
		}
	}
	return false
}
