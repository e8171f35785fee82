package input

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/partition"
)

// rowsReference is the Reference of a [format.RowRange]. The file is that of its header.
type rowsReference struct {
	Size int64          `json:"size"`
	Pins []location.Pin `json:"pins"`
}

// takesRows waits to be asked for by the user, like a survey: in the manager's own process, ranges only add work.
func (f *fileFeed) takesRows(outlet partition.Outlet) (bool, error) {
	if f.link.Access != partition.Granted || f.options.Skip.Records > 0 {
		return false, nil
	}
	return outlet.TakesPartitions()
}

func (f *fileFeed) takeRows(outlet partition.Outlet, rows format.RowRange) error {
	at := rowsReference{Size: f.object.Size}
	for _, extent := range rows.Extents {
		at.Pins = append(at.Pins, f.object.Pin(extent.Start, extent.End))
	}
	reference, _ := json.Marshal(at) // it has only numbers and text
	defer f.progress()
	f.onWorkers += rows.Count
	return outlet.Partition(partition.Partition{
		Reference: reference, Pinned: true, Records: rows.Count, Bytes: f.splitSize, FirstLine: rows.First + 1, LastLine: rows.First + rows.Count,
	})
}

func visitRows(ctx context.Context, p *partition.Assignment, visit format.Visitor) error {
	var at rowsReference
	addressable, err := formats.RowAddressableOf(p.Header)
	if err = errors.Join(err, json.Unmarshal(p.Reference, &at)); err != nil {
		return errs.Mark(partition.ErrUnreachable, errors.Join(errNoRange, err))
	}
	content := io.NewSectionReader(unreachableIfFailed{location.OpenPinned(ctx, p.Header.Source, at.Size, at.Pins)}, 0, at.Size)
	var stopped error
	err = addressable.ReadRows(content, p.FirstLine-1+p.Committed, p.Records-p.Committed, func(r *format.Record) error {
		stopped = visit(r)
		return stopped
	})
	if err != nil && stopped == nil {
		return driver.CannotRead(p.Header.Source, err)
	}
	return stopped
}

// unreachableIfFailed tells a file that this worker cannot read from one that is damaged.
type unreachableIfFailed struct{ io.ReaderAt }

func (u unreachableIfFailed) ReadAt(p []byte, offset int64) (int, error) {
	n, err := u.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errs.Mark(partition.ErrUnreachable, err)
	}
	return n, err
}
