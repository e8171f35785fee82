package json

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/textfile"
)

// An outline is what an envelope was seen to hold, for advice on its root.
type outline struct {
	// paths are the first of all, and lists the largest arrays of objects.
	paths []string
	lists []list
	// inList says that the latest value is the last of lists.
	inList bool
}

type list struct {
	path string
	size int
}

const maxListed = 10

// add notes the value that text starts with.
func (o *outline) add(path, text []byte) {
	if len(o.paths) < maxListed {
		o.paths = append(o.paths, string(path))
	}
	if o.inList = text[0] == '[' && bytes.HasPrefix(skipSpace(text[1:]), []byte{'{'}); o.inList {
		o.lists = append(o.largest(maxListed-1), list{path: string(path)})
	}
}

// grow notes more bytes of the latest value.
func (o *outline) grow(size int) {
	if o.inList {
		o.lists[len(o.lists)-1].size += size
	}
}

func (o *outline) largest(count int) []list {
	slices.SortStableFunc(o.lists, func(a, b list) int { return cmp.Compare(b.size, a.size) })
	return o.lists[:min(len(o.lists), count)]
}

// advice names the likeliest root first.
func (o *outline) advice() error {
	var roots []any
	for _, l := range o.largest(maxListed) {
		roots = append(roots, errs.Root.With(l.path))
	}
	switch {
	case len(roots) > 0:
		return errs.Errorf("to load the objects of an array inside it, use %s"+strings.Repeat(" or %s", len(roots)-1), roots...)
	case len(o.paths) > 0:
		return errs.Errorf("it has no array of objects for %s, and its first paths are %s", errs.Root, strings.Join(o.paths, ", "))
	}
	return errors.New("it is empty")
}

// rootAdvice is for a text that starts with an object, and is read without a root. If
// the object goes on beyond the text, so may its arrays. It returns nil if there are none.
func rootAdvice(text []byte) error {
	e := newEnvelope("", sequenceStyle)
	for {
		cut, err := e.split(text, false)
		switch text = text[cut.Advance:]; {
		case cut.Advance > 0:
		case len(e.outline.lists) > 0:
			return e.outline.advice()
		case err == nil && len(e.objects) > 0:
			return errs.Errorf("to load the objects of an array inside it, name that with %s", errs.Root)
		default:
			return nil
		}
	}
}

// envelopeWarnings is for a file that starts with sample, and is read without a root.
// Of several objects nothing is said, as records often hold arrays.
func envelopeWarnings(sample []byte, whole bool) []error {
	if sample = skipSpace(sample); !bytes.HasPrefix(sample, []byte{'{'}) {
		return nil
	}
	length := valueLength(sample)
	if length < 0 && whole || length >= 0 && len(skipSpace(sample[length:])) > 0 {
		return nil
	}
	if advice := rootAdvice(sample); advice != nil {
		return []error{errs.Errorf("the JSON object is read as one record; %w", advice)}
	}
	return nil
}

// advisingOnLength adds to split the advice for an object that is too long for a record.
func advisingOnLength(split textfile.Split) textfile.Split {
	return func(text []byte, final bool) (textfile.Cut, error) {
		cut, err := split(text, final)
		if cut.Length > textfile.MaxRecord || cut.Advance == 0 && len(text) > textfile.MaxRecord+1 {
			if advice := rootAdvice(text); advice != nil {
				return cut, fmt.Errorf("the JSON object is longer than the limit of %d MiB for a record; %w", textfile.MaxRecord>>20, advice)
			}
		}
		return cut, err
	}
}
