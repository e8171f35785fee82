package format

import "io"

// RowAddressable is implemented by a format in which a worker can start at any row, with no survey.
type RowAddressable interface {
	// ReadRows visits the records of a [RowRange], and reads no bytes but those of its Extents.
	ReadRows(content *io.SectionReader, first, count int64, visit Visitor) error
}

// A RowRange is Count rows of a file, which First others come before. A row's line is its number.
type RowRange struct {
	First, Count int64
	Extents      []Extent
}

// An Extent is a file's bytes from Start up to End.
type Extent struct{ Start, End int64 }

// MaxExtent is the longest in a [RowRange], as a message has the hash of each of its blocks.
const MaxExtent = 4 << 30
