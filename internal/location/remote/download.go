package remote

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/guard"
)

// A download is the bytes of one version from an offset on, over as many connections as
// that takes. It ends with io.EOF only at the object's end.
type download struct {
	ctx   context.Context
	fetch Fetch
	// want is what each answer is held to.
	want   Meta
	offset int64
	// soFar, if nothing else would show a change, has taken in all the bytes before offset.
	// A new connection must then send them again.
	soFar *xxh3.Hasher

	body   *response
	failed failures
}

func (d *download) Read(p []byte) (int, error) {
	for {
		n, err := d.readOnce(p)
		if n > 0 {
			d.failed = 0
		}
		if err == nil || errors.Is(err, io.EOF) {
			return n, err
		}
		d.close()
		if err = d.failed.pause(d.ctx, err); err != nil || n > 0 {
			return n, err
		}
	}
}

func (d *download) readOnce(p []byte) (int, error) {
	if d.body == nil {
		if d.offset > 0 && d.offset == d.want.Size && d.soFar == nil {
			return 0, io.EOF
		}
		if err := d.connect(); err != nil {
			return 0, err
		}
	}
	n, err := d.body.Read(p)
	if d.offset += int64(n); d.soFar != nil {
		_, _ = d.soFar.Write(p[:n]) // it cannot fail
	}
	ended := errors.Is(err, io.EOF)
	switch size := max(d.want.Size, d.body.Size); {
	case size >= 0 && d.offset > size, ended && d.offset < size && d.body.Size < 0:
		return 0, guard.ErrChanged
	case ended && d.offset >= size:
		return n, io.EOF
	}
	return n, Transient(err)
}

func (d *download) connect() (err error) {
	var byteRange string
	if d.offset > 0 && d.soFar == nil && d.want.Ranges {
		byteRange = fmt.Sprintf("bytes=%d-", d.offset)
	}
	if d.body, err = d.fetch.get(d.ctx, byteRange); err != nil {
		return changedIfShorter(err)
	}
	if d.want.contradicts(d.body.Meta) {
		return guard.ErrChanged
	}
	if d.body.start > 0 && (byteRange == "" || d.body.start > d.offset) {
		return errors.New("the server answers with another range than was asked for")
	}
	again := xxh3.New()
	_, err = io.CopyN(again, d.body, d.offset-d.body.start)
	if errors.Is(err, io.EOF) && !d.body.Ranges || err == nil && d.soFar != nil && again.Sum128() != d.soFar.Sum128() {
		return guard.ErrChanged
	}
	return Transient(err)
}

func (d *download) close() {
	if d.body != nil {
		_ = d.body.Close() // the rest is not wanted
		d.body = nil
	}
}
