package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tranche/tranche/internal/location/guard"
	"github.com/tranche/tranche/internal/partition"
)

// ReadAt implements [driver.RangeLocation].
func (Files) ReadAt(_ context.Context, path string, p []byte, offset int64) (version string, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // opening a pipe would block
		return "", errors.New("it is not a regular file")
	}
	opened, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	if _, err := opened.ReadAt(p, offset); errors.Is(err, io.EOF) {
		return "", guard.ErrChanged
	} else if err != nil {
		return "", err
	}
	info, err := opened.Stat() // after the read, as a write changes the time before the data
	if err != nil {
		return "", err
	}
	return versionOf(info), nil
}

func versionOf(info fs.FileInfo) string {
	return fmt.Sprintf("%d:%d", info.Size(), info.ModTime().UnixNano())
}

// Expected implements [driver.RangeObject], by the same rule as the file's own reads.
func (f *file) Expected() partition.Evidence {
	return partition.Evidence{Version: versionOf(f.listed), Blocks: f.version().BlockHashes}
}
