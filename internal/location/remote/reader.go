package remote

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
)

// sampleBlocks are about as many as a look ahead reads. Any reader spools those.
const sampleBlocks = 4

// A reader is the [guard.Blocks] of an object, from the spool or else from the server.
type reader struct {
	*object
	ctx context.Context
	// spoolsAll is for the first of several passes, and afresh for one that distrusts the spool.
	spoolsAll, afresh bool

	download *download
}

func (r *reader) ReadBlock(index int, room []byte) ([]byte, error) {
	// The spool would hide a change until the end, when all the records are sent.
	if index == 1 && r.listed.Version != "" && !r.spoolsAll && !r.afresh {
		if err := r.Verify(r.ctx); err != nil {
			return nil, err
		}
	}
	if offset := int64(index) * driver.BlockSize; r.download == nil || r.download.offset != offset {
		if content, found := r.fromSpool(index, room); found && !r.afresh {
			return content, nil
		}
		if err := r.downloadFrom(index, room); err != nil {
			return nil, err
		}
	}
	return r.next(index, room)
}

func (r *reader) next(index int, room []byte) ([]byte, error) {
	content, err := guard.ReadBlock(r.download, room)
	if err != nil {
		return nil, err
	}
	return content, r.admit(index, content, r.spoolsAll || index < sampleBlocks)
}

// downloadFrom starts a download whose next block is that one.
func (r *reader) downloadFrom(index int, room []byte) error {
	_ = r.Close() // it cannot fail
	r.download = &download{ctx: r.ctx, fetch: r.fetch, want: r.listed, offset: int64(index) * driver.BlockSize}
	if r.listed.Version != "" {
		if r.allHashes() != nil { // hashes outrank the version, so that the same bytes may be uploaded again
			r.download.want.Version = ""
		}
		return nil
	}
	// With no version, only its start shows that the rest belongs to the blocks that have been read.
	r.download.offset, r.download.soFar = 0, xxh3.New()
	for earlier := range index {
		if _, err := r.next(earlier, room); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) Close() error {
	if r.download != nil {
		r.download.close()
	}
	return nil
}
