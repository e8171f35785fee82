package parquet

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/parquet/column"
)

const (
	// splitBytesPerRow makes a range of 131,072 rows of the usual split. It has to span many
	// pages, as it decodes the dictionaries and the pages at its ends for itself.
	splitBytesPerRow = 8
	// footerPerSplit makes ranges longer where the footer is, as each decodes all of that.
	footerPerSplit = 4 << 20
	// maxRangesPerGroup bounds how often a page is passed over on the way to a range.
	maxRangesPerGroup = 8
)

// A span is count rows, which first others come before.
type span struct{ first, count int64 }

// groupsOf yields the row groups that some of the file's rows are in, and which of each group's they are.
func (f *file) groupsOf(first, count int64) iter.Seq2[*column.RowGroup, span] {
	return func(yield func(*column.RowGroup, span) bool) {
		for i := range f.groups {
			group := &f.groups[i]
			if taken := min(count, group.NumRows-first); taken > 0 {
				if !yield(group, span{first, taken}) {
					return
				}
				count -= taken
			}
			first = max(first-group.NumRows, 0)
		}
	}
}

// rangesFrom divides the rows from first on into small row groups together, and parts of large ones.
func (f *file) rangesFrom(first, size int64) (ranges []format.RowRange) {
	for group, part := range f.groupsOf(first, f.rows-first) {
		extent := extentOf(group)
		parts := min(max(part.count/size, 1), maxRangesPerGroup)
		for i := range parts {
			count := part.count*(i+1)/parts - part.count*i/parts
			if last := len(ranges) - 1; last >= 0 && ranges[last].Count+count <= size {
				joined := &ranges[last].Extents[0]
				ranges[last].Count, joined.Start, joined.End = ranges[last].Count+count, min(joined.Start, extent.Start), max(joined.End, extent.End)
			} else {
				ranges = append(ranges, format.RowRange{First: first, Count: count, Extents: []format.Extent{extent, f.footer}})
			}
			first += count
		}
	}
	return ranges
}

func extentOf(group *column.RowGroup) (all format.Extent) {
	for i := range group.Columns {
		start, end := group.Columns[i].Chunk.Extent()
		if i == 0 || start < all.Start {
			all.Start = start
		}
		all.End = max(all.End, end)
	}
	return all
}

var errDelegated = errors.New("the workers read the rest")

// delegateRest returns errDelegated if it has.
func (r *reader) delegateRest() error {
	if r.workers.TakesRows == nil || !r.content.InPlace {
		return nil
	}
	if takes, err := r.workers.TakesRows(); !takes {
		return err
	}
	splits := 1 + (r.footer.End-r.footer.Start)/footerPerSplit
	ranges := r.rangesFrom(r.done, splits*max(r.workers.SplitSize/splitBytesPerRow, 1))
	if slices.ContainsFunc(ranges, func(rows format.RowRange) bool { return rows.Extents[0].End-rows.Extents[0].Start > format.MaxExtent }) {
		r.workers.Refuse(fmt.Sprintf("a row group has over %d GiB", format.MaxExtent>>30))
		r.workers.TakesRows = nil
		return nil
	}
	for _, rows := range ranges {
		r.done += rows.Count
		if err := r.workers.TakeRows(rows); err != nil {
			return err
		}
	}
	return errDelegated
}

// ReadRows implements [format.RowAddressable].
func (Format) ReadRows(content *io.SectionReader, first, count int64, visit format.Visitor) error {
	f, err := openFile(content)
	if err != nil {
		return err
	}
	return f.readRows(first, count, visit)
}
