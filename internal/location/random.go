package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tranche/tranche/internal/location/driver"
)

// maxUnpacked bounds the temporary file of an object that cannot be read in place.
const maxUnpacked = 4 << 30

// Random is an object's content for a format that reads it in any order. Goroutines may share it.
type Random struct {
	*io.SectionReader
	// Digest is the object's, which a pipe has too.
	Digest string
	// InPlace says that the content is the stored bytes, which workers can read too.
	InPlace bool

	spool *os.File
}

// OpenRandom returns the object's content, whose reads fail if it has changed or ctx has ended.
// An object that is compressed or has no ranges is first copied to a temporary file.
func (o Object) OpenRandom(ctx context.Context) (*Random, error) {
	content, err := o.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if o.HasRanges() && content.Compression == "" {
		blocks := NewBlockReader(ctx, o.Label, o.Size, o.Confirms)
		if near, ok := o.source.(driver.SpooledObject); ok {
			blocks.read = near.ReadAt
		}
		return &Random{SectionReader: io.NewSectionReader(blocks, 0, o.Size), Digest: o.Digest, InPlace: !o.Private}, nil
	}
	spool, err := createSpool()
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(spool, io.LimitReader(content, maxUnpacked+1))
	if err == nil && size > maxUnpacked {
		err = fmt.Errorf("it must be copied to be read, which is limited to %d GiB; save it as a plain file first", maxUnpacked>>30)
	}
	r := &Random{SectionReader: io.NewSectionReader(spool, 0, size), Digest: content.Digest(), spool: spool}
	if err = errors.Join(err, context.Cause(ctx)); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close releases the content. It may be called again.
func (r *Random) Close() {
	if r.spool != nil {
		removeSpool(r.spool)
	}
}
