package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/location/guard"
)

// A Fetch asks once for an object, with a Range header unless byteRange is empty. Its errors
// hold no secret. It marks those that may pass with errs.Retry, an object that is not there
// with fs.ErrNotExist, and a range beyond the end with [ErrNoSuchRange].
type Fetch func(ctx context.Context, byteRange string) (http.Header, io.ReadCloser, error)

// ErrNoSuchRange is HTTP's status 416.
var ErrNoSuchRange = errors.New("the server has no such range")

// Meta is what a server says of an object.
type Meta struct {
	// Size is -1 if it does not say.
	Size int64
	// Version, unless it is empty, changes whenever the bytes do.
	Version  string
	Modified time.Time
	// Ranges says that a part can be fetched.
	Ranges bool
}

// contradicts reports whether now is of other bytes, or can no longer be told from them.
func (m Meta) contradicts(now Meta) bool {
	return m.Version != "" && m.Version != now.Version || m.Size >= 0 && now.Size >= 0 && m.Size != now.Size
}

// A response has the bytes from start on, which a server without ranges makes 0.
type response struct {
	Meta
	io.ReadCloser
	start int64
}

func (f Fetch) get(ctx context.Context, byteRange string) (*response, error) {
	header, body, err := f(ctx, byteRange)
	if err != nil {
		return nil, err
	}
	r := &response{Meta: Meta{Size: -1}, ReadCloser: body}
	if err := r.describe(header); err != nil {
		_ = body.Close() // it is not wanted
		return nil, err
	}
	return r, nil
}

func (r *response) describe(header http.Header) error {
	for encoding := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values("Content-Encoding"), ",")), ",") {
		switch strings.TrimSpace(encoding) {
		case "", "identity", "aws-chunked", "utf-8", "utf8": // these say nothing of the bytes
		case "gzip", "x-gzip", "zstd": // their first bytes tell, as in any file
		default:
			return fmt.Errorf("it is sent with the Content-Encoding %.40q; have it sent as it is, or with gzip or zstd", encoding)
		}
	}
	if span := header.Get("Content-Range"); span == "" {
		_, _ = fmt.Sscan(header.Get("Content-Length"), &r.Size) // there may be none
	} else if n, _ := fmt.Sscanf(span, "bytes %d-%d/%d", &r.start, new(int64), &r.Size); n < 2 || r.start < 0 {
		return fmt.Errorf("the server answers with the malformed range %.60q", span)
	} else {
		r.Ranges = n == 3
	}
	r.Modified, _ = http.ParseTime(header.Get("Last-Modified")) // there may be none
	sent, _ := http.ParseTime(header.Get("Date"))
	switch etag := header.Get("ETag"); {
	case etag != "" && !strings.HasPrefix(etag, "W/"):
		r.Version = strings.Trim(etag, `"`)
	case !r.Modified.IsZero() && sent.Sub(r.Modified) >= time.Minute: // or it could change again within that second
		r.Version = header.Get("Last-Modified")
	}
	return nil
}

// Stat describes the object as it is now. It asks for one byte, as a URL is signed for GET
// alone, and the answer to a HEAD would not say why it is refused.
func (f Fetch) Stat(ctx context.Context) (meta Meta, err error) {
	err = Retry(ctx, func() error {
		r, err := f.get(ctx, "bytes=0-0")
		if errors.Is(err, ErrNoSuchRange) { // it is empty
			r, err = f.get(ctx, "")
		}
		if err != nil {
			return err
		}
		defer r.Close()
		if meta = r.Meta; r.Ranges {
			_, _ = io.CopyN(io.Discard, r, 2) // so that the connection can be used again
		}
		return nil
	})
	return meta, err
}

// ReadAt is [driver.RangeLocation.ReadAt].
func (f Fetch) ReadAt(ctx context.Context, p []byte, offset int64) (version string, err error) {
	err = Retry(ctx, func() error {
		r, err := f.get(ctx, fmt.Sprintf("bytes=%d-%d", offset, offset+int64(max(len(p), 1))-1))
		if err != nil {
			return changedIfShorter(err)
		}
		defer r.Close()
		switch version = r.Version; {
		case r.Size >= 0 && r.Size < offset+int64(len(p)):
			return guard.ErrChanged
		case r.start != offset:
			return errors.New("the server no longer sends ranges of it")
		}
		_, err = io.ReadFull(r, p)
		return Transient(err)
	})
	return version, err
}

func changedIfShorter(err error) error {
	if errors.Is(err, ErrNoSuchRange) {
		return guard.ErrChanged
	}
	return err
}
