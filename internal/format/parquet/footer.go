package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/parquet/column"
)

const (
	magic, encryptedMagic = "PAR1", "PARE"
	// trailerSize is that of the footer's length, and the magic.
	trailerSize = 8
	maxFooter   = 64 << 20
)

// A file is a Parquet file whose footer has been read.
type file struct {
	content *io.SectionReader
	footer  format.Extent
	groups  []column.RowGroup
	rows    int64
	schema  *schema
}

var (
	errNoFooter  = errors.New("it does not end as a Parquet file does, so it is cut short or still being written; fetch it again")
	errEncrypted = errors.New("it is encrypted; write it again without encryption")
)

func openFile(content *io.SectionReader) (f *file, err error) {
	f = &file{content: content}
	metadata, err := f.readFooter()
	if err != nil {
		return nil, err
	}
	if f.schema, err = newSchema(metadata.Schema); err != nil {
		return nil, err
	}
	f.groups = metadata.RowGroups
	if err = f.checkGroups(); err == nil && f.rows < metadata.NumRows { // some writers declare none
		err = fmt.Errorf("%w: its row groups have %d of its %d rows", column.ErrDamaged, f.rows, metadata.NumRows)
	}
	return f, err
}

func (f *file) readFooter() (metadata column.Footer, err error) {
	var trailer [trailerSize]byte
	size := f.content.Size()
	if size < int64(len(magic))+trailerSize {
		return metadata, errNoFooter
	}
	if _, err := f.content.ReadAt(trailer[:], size-trailerSize); err != nil {
		return metadata, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	switch ending := string(trailer[4:]); {
	case ending == encryptedMagic:
		return metadata, errEncrypted
	case ending != magic, length > size-trailerSize:
		return metadata, errNoFooter
	case length > maxFooter:
		return metadata, fmt.Errorf("its footer is larger than the limit of %d MiB; write it with fewer row groups", maxFooter>>20)
	}
	f.footer = format.Extent{Start: size - trailerSize - length, End: size}
	encoded := make([]byte, length)
	if _, err := f.content.ReadAt(encoded, f.footer.Start); err != nil {
		return metadata, err
	}
	if _, err := column.Unmarshal(encoded, &metadata); err != nil {
		return metadata, fmt.Errorf("%w: its footer cannot be decoded", column.ErrDamaged)
	}
	return metadata, nil
}

// checkGroups also counts the rows.
func (f *file) checkGroups() error {
	var entries int64
	for i := range f.groups {
		group := &f.groups[i]
		if group.NumRows < 0 || len(group.Columns) != len(f.schema.leaves) {
			return fmt.Errorf("%w: row group %d does not fit the schema", column.ErrDamaged, i+1)
		}
		for j := range group.Columns {
			stored := &group.Columns[j]
			start, end := stored.Chunk.Extent()
			switch count := stored.Chunk.NumValues; {
			case stored.Encryption != nil:
				return errEncrypted
			case stored.FilePath != "":
				return errors.New("it only describes other Parquet files; name those, as in *.parquet")
			case count < group.NumRows, start < 0, end < start, stored.Chunk.TotalCompressedSize > f.footer.Start-start:
				return fmt.Errorf("%w: column %q does not fit row group %d", column.ErrDamaged, f.schema.leaves[j].Path, i+1)
			case count > f.maxText()-entries: // each takes a byte at least
				return errExpansion
			default:
				entries += count
			}
		}
		f.rows += group.NumRows
	}
	return nil
}

const freeText, maxExpansion = 256 << 20, 1000

var errExpansion = fmt.Errorf("as text it is over the limit of %d MiB and %d times its size; if that is right, write it without compression or dictionaries",
	freeText>>20, maxExpansion)

// maxText is the most bytes that the records may have.
func (f *file) maxText() int64 { return freeText + maxExpansion*f.content.Size() }
