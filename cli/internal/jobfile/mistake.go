package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
)

// A mistake is something wrong on a line of the file.
type mistake struct {
	error
	line int
}

func (m mistake) Unwrap() error { return m.error }

func mistakef(line int, format string, args ...any) error {
	return mistake{fmt.Errorf(format, args...), line}
}

// mistakef is for a message that goes on from the key's name.
func (e entry) mistakef(format string, args ...any) error {
	return mistakef(e.line, "key %q %w", cmp.Or(e.written, e.key), fmt.Errorf(format, args...))
}

// locate puts the file and line before a mistake, as compilers do.
func (f *File) locate(err error) error {
	if m, ok := errors.AsType[mistake](err); ok {
		return errs.Usage(fmt.Errorf("%s:%d: %w", f.Path, m.line, err))
	}
	return err
}

// checkKeys refuses the first key of a mapping that is not among known.
func (f *File) checkKeys(n node, what string, known []string) error {
	for _, e := range n.entries {
		if !slices.Contains(known, e.key) {
			return f.unknownKey(e, what, known)
		}
	}
	return nil
}

func (f *File) unknownKey(e entry, what string, known []string) error {
	switch {
	case e.value.blank && strings.ContainsAny(e.key, " (@/"): // it may be part of a password
		return mistakef(e.line, "%s has text where a key should be; within braces a comma ends a value, so put quotes around one that has any", what)
	case f.vocabulary.RunFlags.Lookup(e.key) != nil:
		return mistakef(e.line, "%s has no key %q, as that is for the whole run; give --%[2]s on the command line", what, e.key)
	}
	return mistakef(e.line, "%s has no key %q; the nearest is %q", what, e.key, nearest(e.key, known))
}

// nearest returns the one of names, which must not be empty, that is most like word.
func nearest(word string, names []string) string {
	const longest = 40
	word = strings.ToLower(strings.ReplaceAll(strings.TrimLeft(word[:min(len(word), longest)], "-"), "_", "-"))
	cost := func(name string) int {
		distance := 2 * editDistance(word, name)
		if len(word) > 2 && strings.Contains(name, word) { // as since is of since-column
			return min(distance, 3)
		}
		return distance
	}
	return slices.MinFunc(names, func(a, b string) int { return cost(a) - cost(b) })
}

// editDistance counts the letters to add, remove, replace or swap with the next.
func editDistance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
