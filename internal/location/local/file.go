package local

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
)

// file is the [driver.Object] for a regular file.
type file struct {
	path   string
	listed fs.FileInfo
	// hashes are those of its blocks, once it has been fingerprinted.
	hashes atomic.Pointer[[]uint64]
}

func (f *file) version() guard.Version {
	version := guard.Version{Info: f.listed}
	if hashes := f.hashes.Load(); hashes != nil {
		version.BlockHashes = *hashes
	}
	return version
}

func (f *file) Info() driver.Info {
	info := f.listed
	return driver.Info{Name: f.path, Label: f.path, Base: filepath.Base(f.path), Size: info.Size(), Modified: lastWritten(info), Stamp: stampOf(info, time.Now())}
}

func (f *file) ForLookAhead() driver.Object { return f }

func (f *file) Open(context.Context) (driver.Reader, error) {
	opened, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	return guard.NewReader(opened, f.version()), nil
}

// Fingerprint takes the hash of each block, and of the content, in one pass.
func (f *file) Fingerprint(ctx context.Context, w io.Writer) (string, error) {
	opened, err := os.Open(f.path)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	_, _ = fmt.Fprintf(w, "%d:", f.listed.Size())
	var hashes []uint64
	blocks := guard.NewReader(opened, f.version())
	blocks.OnBlock = func(block []byte) {
		hashes = append(hashes, xxh3.Hash(block))
		_, _ = w.Write(block)
	}
	digest, err := blocks.Digest(ctx)
	f.hashes.Store(&hashes)
	return digest, err
}

// Verify fails if the file has been written to, as when it has grown after its
// end was read. Moving, deleting or replacing a file leaves what was read of it
// whole, and is no change.
func (f *file) Verify(ctx context.Context) error {
	opened, err := os.Open(f.path)
	if err != nil {
		return nil //nolint:nilerr // it has been taken away
	}
	defer opened.Close()
	now, err := opened.Stat()
	if err == nil && os.SameFile(f.listed, now) && f.version().LooksChanged(now) {
		_, err = io.Copy(io.Discard, driver.UntilDone(ctx, guard.NewReader(opened, f.version())))
	}
	return err
}
