package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/location/driver"
)

// ListPresent is List for a folder in which files come and go, so that there may be none.
// The folder itself must be there: a share that is not mounted is not an empty one.
func (Files) ListPresent(pattern string) ([]driver.Object, error) {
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
		case err == nil:
			objects = append(objects, object)
		case !errors.Is(err, fs.ErrNotExist) && (!errors.Is(err, errFolder) || name == pattern):
			return nil, err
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
