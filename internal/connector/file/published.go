package file

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/compression"
	"github.com/tranche/tranche/internal/urlname"
)

// errUnknown marks an errLost that says only that the store cannot be asked.
var errUnknown = errors.New("the file may be in place")

// Exists reports whether there is anything at an output's path.
func Exists(ctx context.Context, path string) (bool, error) {
	if !urlname.IsURL(path) {
		_, err := os.Lstat(path)
		return err == nil, nil
	}
	_, err := location.OpenStored(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// readPublished lends the stored bytes of the file that is in place to read. It fails with errLost.
func (s state) readPublished(ctx context.Context, read func(io.ReadSeeker) error) (err error) {
	var file io.ReadSeeker
	if s.isUploaded() {
		object, err := location.OpenStored(ctx, s.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return errLost
		} else if err != nil {
			return unknown(err)
		}
		file = object
	} else {
		opened, err := os.Open(s.Path)
		if err != nil {
			return errLost
		}
		defer opened.Close()
		file = opened
	}
	watched := &watchedFile{ReadSeeker: file}
	switch err := read(watched); {
	case watched.failure != nil:
		return unknown(watched.failure)
	case err != nil && !errors.Is(err, errLost):
		return fmt.Errorf("%w: %w", errLost, err)
	default:
		return err
	}
}

func unknown(cause error) error { return errs.Mark(errLost, errs.Mark(errUnknown, cause)) }

// A watchedFile tells a read that has failed from content that is wrong.
type watchedFile struct {
	io.ReadSeeker
	failure error
}

func (w *watchedFile) Read(p []byte) (int, error) {
	n, err := w.ReadSeeker.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}

// copyPublished copies the content from the file that is in place. A packed one cannot give it back.
func (s state) copyPublished(ctx context.Context, out io.Writer) error {
	return s.readPublished(ctx, func(file io.ReadSeeker) error {
		codec, _ := compression.ForFile(s.Path)
		in, err := codec.NewReader(bufio.NewReaderSize(file, 1<<20)) // each read of an object is a request
		if err != nil {
			return errLost
		}
		defer in.Close()
		return s.copyVerified(out, s.contentOf(in))
	})
}

// verifyPublished fails unless the file that is in place was made of the content.
func (s state) verifyPublished(ctx context.Context) error {
	if output, err := s.Layout.output(); err != nil || output.Pack == nil {
		return s.copyPublished(ctx, io.Discard)
	}
	return s.readPublished(ctx, func(file io.ReadSeeker) error {
		_, _ = file.Seek(-format.StampReach, io.SeekEnd) // a shorter file is read from its start
		if tail, err := io.ReadAll(io.LimitReader(file, format.StampReach)); err != nil || !bytes.Contains(tail, []byte(s.Content.stamp())) {
			return errLost
		}
		return nil
	})
}
