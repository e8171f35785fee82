// Package term writes for people at a terminal: logs, a job's progress and
// tables. Control characters in users' text and data are escaped, so that the
// terminal never acts on them.
package term

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Printable escapes whatever a terminal would act on instead of showing.
func Printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var shown strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if isControl(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(text[:size])
			shown.WriteString(quoted[1 : len(quoted)-1])
		} else {
			shown.WriteString(text[:size])
		}
		text = text[size:]
	}
	return shown.String()
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Indented is Printable for text of several lines. The later ones are indented,
// so that none can pass for a message of its own.
func Indented(text, indent string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n"+indent)
}

// Width is how many columns printable text takes.
func Width(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// Clip cuts text down to at most so many columns.
func Clip(text string, columns int) string {
	if Width(text) <= columns {
		return text
	}
	used := 0
	for at, r := range text {
		if used += runeWidth(r); used >= columns {
			return text[:at] + "…"
		}
	}
	return text
}

// Duration writes a length of time in at most two units.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch s := d.Round(time.Second); {
	case d < 10*time.Second:
		return strconv.FormatFloat(max(d, 0).Round(100*time.Millisecond).Seconds(), 'f', -1, 64) + "s"
	case s < time.Minute:
		return fmt.Sprintf("%ds", s/time.Second)
	case s < time.Hour:
		return fmt.Sprintf("%dm%02ds", s/time.Minute, s%time.Minute/time.Second)
	case s < day:
		return fmt.Sprintf("%dh%02dm", s/time.Hour, s%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%02dh", s/day, s%day/time.Hour)
	}
}

// Seconds is [Duration] for a number of seconds.
func Seconds(seconds float64) string { return Duration(time.Duration(seconds * float64(time.Second))) }
