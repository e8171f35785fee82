package input

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
	"github.com/tranche/tranche/internal/partition"
)

const (
	// splitSize is that of a full chunk, so that the window and the memory hold as many.
	splitSize = 1 << 20
	// maxRead is the most that a message can have a worker read.
	maxRead = splitSize + driver.BlockSize
)

// extent is the Reference of a file's partition. The file is that of its header.
type extent struct {
	Offset  int64  `json:"offset"`
	Hash    uint64 `json:"hash"`
	Comment []byte `json:"comment,omitempty"`
}

// delegate lets a reader emit partitions in place of records, if the manager takes them.
func (f *fileFeed) delegate(ctx context.Context, notify notice.Handler) {
	if f.link == nil {
		return
	}
	outlet, ok := f.link.Outlet.(partition.FileOutlet)
	if !ok {
		return
	}
	f.reader.Delegate(ctx, format.Workers{
		SplitSize: f.splitSize, Surveyor: outlet.Surveyor,
		Take: func(s partition.Survey, line int64, comment []byte) error {
			reference, _ := json.Marshal(extent{s.Start, s.Hash, comment}) // it has only numbers and bytes
			defer f.progress()
			f.onWorkers += s.Records
			return outlet.Partition(partition.Partition{
				Reference: reference, Digest: s.Digest, Records: s.Records, Bytes: s.End - s.Start, FirstLine: line, LastLine: line + s.Last.Line,
			})
		},
		TakesRows: func() (bool, error) { return f.takesRows(outlet) },
		TakeRows:  func(rows format.RowRange) error { return f.takeRows(outlet, rows) },
		Refuse: func(why string) {
			if f.refusal != why {
				f.refusal = why
				notify(notice.Infof("%s: the manager reads it, not the workers, as %s", f.source, why))
			}
		},
	})
}

// Survey is a worker's answer to a [partition.Surveyor], for the file of a header that
// [Feed] has sent. The caller makes the Digest, of the records that it is given.
func Survey(ctx context.Context, header chunk.Header, split partition.Split, digest func(record []byte)) (s partition.Survey, err error) {
	if split.Offset < 0 || split.From < split.Offset || split.To < split.From || split.To-split.Offset > split.Length {
		return s, errNoRange
	}
	err = readExcerpt(ctx, header, split.Offset, split.Length, func(e format.Excerpt, version string) (err error) {
		e.Comment = split.Comment
		s, err = e.Survey(split, digest)
		s.Evidence = location.EvidenceOf(e.Text, version)
		return err
	})
	return s, err
}

// ReadPartition emits the raw records of a partition that [Feed] has emitted. It fails with
// partition.ErrUnreachable unless it finds the bytes that the manager did.
func ReadPartition(ctx context.Context, p *partition.Assignment, emit func(chunk.Record) error) error {
	return visitPartition(ctx, p, func(r *format.Record) error { return emit(chunk.Record{Bytes: r.Bytes, Line: r.Line}) })
}

func visitPartition(ctx context.Context, p *partition.Assignment, visit format.Visitor) error {
	if p.Pinned {
		return visitRows(ctx, p, visit)
	}
	var at extent
	if json.Unmarshal(p.Reference, &at) != nil {
		return errs.Mark(partition.ErrUnreachable, errNoRange)
	}
	return readExcerpt(ctx, p.Header, at.Offset, p.Bytes, func(e format.Excerpt, _ string) error {
		if xxh3.Hash(e.Text) != at.Hash {
			return errs.Mark(partition.ErrUnreachable, driver.CannotRead(p.Header.Source, guard.ErrChanged))
		}
		e.Comment = at.Comment
		return e.Records(p.FirstLine, visit)
	})
}

var (
	errNoRange = errors.New("this worker does not understand the range; deploy the manager's build")
	buffers    = sync.Pool{New: func() any { return new([maxRead]byte) }}
)

// readExcerpt lends some of a file's bytes to use.
func readExcerpt(ctx context.Context, header chunk.Header, offset, length int64, use func(e format.Excerpt, version string) error) error {
	if length < 0 || length > maxRead {
		return errs.Mark(partition.ErrUnreachable, errNoRange)
	}
	layout, err := formats.LayoutOf(header)
	if err != nil {
		return errs.Mark(partition.ErrUnreachable, err)
	}
	buffer, _ := buffers.Get().(*[maxRead]byte)
	defer buffers.Put(buffer)
	version, err := location.ReadAt(ctx, header.Source, buffer[:length], offset)
	if err != nil {
		return errs.Mark(partition.ErrUnreachable, err)
	}
	return use(format.Excerpt{Text: buffer[:length], Layout: layout, Header: header.Bytes}, version)
}
