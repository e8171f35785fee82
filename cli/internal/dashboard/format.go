package dashboard

import (
	"fmt"
	"html/template"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/location"
)

func formats() template.FuncMap {
	return template.FuncMap{
		"count": humanize.Comma, "rate": rate, "span": term.Seconds, "text": visible, "subject": subject, "slots": slots, "longest": longest, "millis": millis,
		"base":  location.Base,
		"lower": func(value any) string { return strings.ToLower(fmt.Sprint(value)) },
		"when":  func(stamp string) string { return strings.Replace(stamp, "T", " ", 1) },
		"clock": func(stamp string) string { return stamp[strings.IndexByte(stamp, 'T')+1:] },
		"age":   func(t time.Time) string { return term.Duration(time.Since(t)) },
	}
}

// visible escapes the characters that would hide or reorder text. Markup is
// the templates' to escape.
func visible(text string) string {
	return term.Indented(text, "")
}

// rate writes a number to three digits.
func rate(n float64) string {
	units := []string{"", "k", "M", "G"}
	for ; n >= 999.5 && len(units) > 1; units = units[1:] {
		n /= 1000
	}
	return strconv.FormatFloat(math.Round(n*100)/100, 'g', 3, 64) + units[0]
}

func millis(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10) + "ms"
	}
	return term.Seconds(float64(n) / 1000)
}

// subject tells one instance of a job from another, in a line.
func subject(e report.Summary) string {
	var words []string
	if e.RunID != "" {
		words = append(words, e.RunID)
	}
	if file, table := e.Params["file"], e.Params["table"]; file != "" && table != "" {
		return visible(strings.Join(append(words, location.Base(file), "→", table), " "))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Params)) {
		words = append(words, name+"="+e.Params[name])
	}
	return visible(strings.Join(words, " "))
}

// slots says, for each chunk that a worker can handle at once, whether it has one.
func slots(w wire.Presence) []bool {
	const maxShown = 16
	busy := make([]bool, min(max(w.Concurrency, 0), maxShown))
	for i := range busy {
		busy[i] = i*w.Concurrency < len(w.Holding)*len(busy)
	}
	return busy
}

// longest returns the n chunks that have been held longest.
func longest(n int, held []wire.Held) []wire.Held {
	sorted := slices.SortedStableFunc(slices.Values(held), func(a, b wire.Held) int { return int(1000 * (b.Seconds - a.Seconds)) })
	return sorted[:min(n, len(sorted))]
}
