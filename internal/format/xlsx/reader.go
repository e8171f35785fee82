package xlsx

import (
	"bytes"
	"context"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/driver"
)

// reader is the [format.Reader] of one sheet.
type reader struct {
	*workbook
	file    *format.File
	sheet   sheet
	shape   shape
	info    format.Info
	digest  string
	release func()
	// part is the sheet's, once Records has begun.
	part *part
}

func (r *reader) Info() format.Info { return r.info }
func (r *reader) Digest() string    { return r.digest }
func (r *reader) Close()            { r.release() }

// Delegate leaves nothing to the workers, as a sheet can be unpacked only from its start.
func (*reader) Delegate(context.Context, format.Workers) {}

func (r *reader) Fork() format.Reader {
	return &reader{workbook: r.workbook, file: r.file, sheet: r.sheet, shape: r.shape, info: r.info, release: func() {}}
}

func (r *reader) Progress() int64 {
	if r.part == nil || r.part.read == 0 {
		return 0
	}
	return int64(float64(r.part.read) / float64(r.part.UncompressedSize64) * float64(r.file.Object.Size))
}

// A doubtKind is a way in which cells may not be read as they are meant. It is the warning for the first of them.
type doubtKind string

const (
	merged      doubtKind = "%s are merged, so only the first has their value, and the others are NULL; to repeat it, unmerge and fill them"
	padded      doubtKind = "%s has a format that pads its number with zeros, which are not stored; if they matter, make such cells text"
	placeholder doubtKind = "%s has a formula whose result, 0, may be only what a program has put in its place; to be sure, recalculate the workbook and save it"
	repeated    doubtKind = "%s repeats the header, and is read as a record; remove it, unless it is one"
)

func (r *reader) Records(notify notice.Handler, visit format.Visitor) error {
	if err := r.verify(r.sheet); err != nil {
		return driver.CannotRead(r.file.Object.Label, err)
	}
	return r.file.WithoutFooter(r.info.Layout, notify, visit, func(visit format.Visitor) error { return r.records(notify, visit) })
}

func (r *reader) records(notify notice.Handler, visit format.Visitor) error {
	warned := map[doubtKind]bool{}
	s := r.scan(r.sheet, func(number int64, kind doubtKind, cells string) {
		if number > r.shape.above && !warned[kind] {
			warned[kind] = true
			notify(notice.Warnf("%s: "+string(kind), r.file.Object, cells))
		}
	})
	r.part = s.part
	var visitErr error
	last, empty := r.shape.above, int64(0)
	err := s.rows(func(row *sheetRow) error {
		if row.number <= r.shape.above {
			return nil
		}
		if r.shape.Width > 1 {
			empty, last = empty+row.number-last-1, row.number-1
			if bytes.Equal(row.record, r.shape.Header) {
				s.doubt(row.number, repeated, "the row of "+s.reference(cell{column: 1}))
			}
		}
		// With one column, an empty row between others is NULL, as in CSV.
		for last++; last < row.number && visitErr == nil; last++ {
			visitErr = visit(&format.Record{Line: last})
		}
		if row.startField(max(row.width, r.shape.padding)); visitErr == nil {
			visitErr = visit(&format.Record{Bytes: row.record, Line: row.number})
		}
		return visitErr
	})
	switch {
	case visitErr != nil:
		return visitErr
	case err != nil:
		return driver.CannotRead(r.file.Object.Label, err)
	case empty > 0:
		notify(notice.Infof("%s: empty rows left out: %d", r.file.Object, empty))
	}
	return nil
}
