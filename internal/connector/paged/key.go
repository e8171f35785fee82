package paged

import (
	"encoding/binary"
	"errors"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/engine/checkpoint"
)

// A prefix stands for all the items up to some point. It does not depend on cursors or on
// the sizes of pages, either of which may differ from one reading to the next.
type prefix struct {
	Items  int64
	Digest checkpoint.Digest
}

// A bookmark is the start of a page.
type bookmark struct {
	cursor string
	start
}

type start struct {
	Preceding prefix
	// End says that there is no page, as the one before was the last.
	End bool
	// Trail has hashes of the first cursor and of the latest ones, by which a restart
	// still sees that the pages go round.
	Trail [4]uint64
}

// following returns the bookmark of the next page.
func (b bookmark) following(cursor string, preceding prefix) bookmark {
	next := bookmark{cursor, start{preceding, cursor == "", b.Trail}}
	if hash := xxh3.HashString(cursor); b.Trail[0] == 0 {
		next.Trail[0] = hash
	} else {
		next.Trail = [...]uint64{b.Trail[0], b.Trail[2], b.Trail[3], hash}
	}
	return next
}

// A key is an item's. It is stored, so its encoding may not change.
type key struct {
	// through includes the item, and before does not.
	through, before prefix
	// resume is the page that the next item is looked for on.
	resume bookmark
}

type fixedPart struct {
	Through, Before prefix
	Resume          start
}

func (k key) append(encoded []byte) []byte {
	encoded, _ = binary.Append(encoded, binary.BigEndian, fixedPart{k.through, k.before, k.resume.start}) // its size is fixed
	return append(encoded, k.resume.cursor...)
}

// parseKey returns the zero key, which is before all items, for nil.
func parseKey(encoded []byte) (key, error) {
	if encoded == nil {
		return key{}, nil
	}
	var fixed fixedPart
	n, err := binary.Decode(encoded, binary.BigEndian, &fixed)
	if err != nil || fixed.Through.Items != fixed.Before.Items+1 {
		return key{}, errors.New("the committed records were not read by source.Pages")
	}
	return key{fixed.Through, fixed.Before, bookmark{string(encoded[n:]), fixed.Resume}}, nil
}
