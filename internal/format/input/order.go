package input

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// maxHeaders bounds the different headers that later ones are compared with.
const maxHeaders = 100

// headers are the different ones of files whose fields the options name by their places.
// Goroutines may share it.
type headers struct {
	mu   sync.Mutex
	seen []header
}

type header struct {
	source string
	names  []row.Name
}

// compare finds a name that an earlier file has in another place. If the two have the same
// names, they are permuted, and one would surely be misread. Otherwise the name may have
// moved with its meaning, as a year does.
func (h *headers) compare(source string, info format.Info) (permuted bool, moved error) {
	if len(info.Layout.Columns) == 0 || info.Header == nil {
		return false, nil
	}
	names := ownNames(info)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, earlier := range h.seen {
		if slices.Equal(earlier.names, names) {
			return false, moved
		}
		isPermutation, found := earlier.movedIn(names)
		if isPermutation {
			return true, found
		}
		moved = cmp.Or(moved, found)
	}
	if len(h.seen) < maxHeaders {
		h.seen = append(h.seen, header{source, names})
	}
	return false, moved
}

func (h header) movedIn(names []row.Name) (permuted bool, moved error) {
	permuted = true
	for position, index := range row.Match(names, h.names) {
		switch {
		case names[position].Unnamed():
		case index < 0:
			permuted = false
		case index != position && moved == nil:
			moved = errs.Errorf("%q is its field %d, not %d as in %s, and %s goes by position; if that is wrong, load the files one at a time, or leave it out to go by their headers",
				names[position], position+1, index+1, h.source, errs.Columns)
		}
	}
	return permuted && moved != nil, moved
}

// ownNames returns the names in a file's header, or none if it is unreadable.
func ownNames(info format.Info) []row.Name {
	info.Layout.Columns, info.Layout.Names = nil, nil
	_ = info.Layout.NameFields(info.Header)
	return info.Layout.Names
}

// doubted is a reader with one more warning.
type doubted struct {
	format.Reader
	warning error
}

func (d doubted) Info() format.Info {
	info := d.Reader.Info()
	info.Warnings = append(slices.Clip(info.Warnings), d.warning)
	return info
}
