package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/location/driver"
)

// ListPresent implements [driver.FolderLocation]. A share that is not mounted is not an empty one.
func (Files) ListPresent(_ context.Context, pattern string) ([]driver.Object, error) {
	names := []string{pattern}
	if _, err := os.Stat(pattern); err != nil {
		if err := checkFolder(pattern); err != nil {
			return nil, err
		}
		if isGlob(pattern) {
			names = glob(pattern)
		}
	}
	var objects []driver.Object
	for _, name := range names {
		switch object, err := stat(name); {
		case errors.Is(err, fs.ErrNotExist):
		case name == pattern && err != nil:
			return nil, err
		case name == pattern, err == nil && !object.Info().Pipe:
			objects = append(objects, object)
		case err != nil && !errors.Is(err, errFolder):
			// A link that cannot be followed fails when it is read, and so keeps no other file out.
			link, linkErr := os.Lstat(name)
			if linkErr != nil {
				return nil, err
			}
			objects = append(objects, &file{path: name, listed: link})
		}
	}
	return objects, nil
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// checkFolder fails unless the part of the pattern before any wildcard can be read.
func checkFolder(pattern string) error {
	for folder := filepath.Dir(pattern); ; folder = filepath.Dir(folder) {
		opened, err := os.Open(folder)
		if err == nil {
			return opened.Close()
		}
		if !isGlob(filepath.Base(folder)) || !errors.Is(err, fs.ErrNotExist) {
			return driver.CannotRead("the folder "+folder, err)
		}
	}
}

// stampOf is [driver.Info.Stamp]. A file that has only just changed has none, as
// another write within the same tick of the file system's clock would leave it as it is.
func stampOf(info fs.FileInfo, now time.Time) string {
	changed, tick := changeTime(info), 20*time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	if now.Sub(changed) < tick {
		return ""
	}
	return fmt.Sprintf("%d %d %d", info.Size(), info.ModTime().UnixNano(), changed.UnixNano())
}

// lastWritten does not believe a modification time that a sender has set in the future.
func lastWritten(info fs.FileInfo) time.Time {
	if changed := changeTime(info); changed.Before(info.ModTime()) {
		return changed
	}
	return info.ModTime()
}
