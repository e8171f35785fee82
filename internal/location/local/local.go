// Package local is the location of files on this machine, named by paths and globs.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/pipe"
)

// Files is the [driver.Location].
type Files struct{}

// Claims implements [driver.Location]. Anything may be a file's name.
func (Files) Claims(string) bool { return true }

// List implements [driver.Location].
func (Files) List(_ context.Context, pattern string) ([]driver.Object, error) {
	// A file whose name looks like a glob is still that file.
	object, err := stat(pattern)
	if err == nil {
		return []driver.Object{object}, nil
	}
	if !strings.ContainsAny(pattern, "*?[") {
		return nil, err
	}
	var objects []driver.Object
	for _, name := range glob(pattern) {
		if object, err = stat(name); errors.Is(err, errFolder) {
			continue
		} else if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	return objects, nil
}

// glob takes the folders that exist literally, since the working directory may
// have brackets in its name. Like a shell, it leaves hidden files out.
func glob(pattern string) []string {
	folder, rest := filepath.Dir(pattern), filepath.Base(pattern)
	for folder != filepath.Dir(folder) {
		if _, err := os.Stat(folder); err == nil {
			break
		}
		folder, rest = filepath.Dir(folder), filepath.Base(folder)+"/"+rest
	}
	names, _ := fs.Glob(os.DirFS(folder), rest) // a malformed pattern matches nothing
	if !strings.HasPrefix(filepath.Base(pattern), ".") {
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(filepath.Base(name), ".") })
	}
	for i, name := range names {
		names[i] = filepath.Join(folder, name)
	}
	slices.Sort(names)
	return names
}

var errFolder = errors.New("is a folder")

func stat(path string) (driver.Object, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, driver.CannotRead(path, err)
	case info.IsDir():
		return nil, fmt.Errorf("%s %w; name its files, as in %s", path, errFolder, filepath.Join(path, "*.csv"))
	case !info.Mode().IsRegular():
		return pipe.Named(path), nil
	}
	return &file{path: path, listed: info}, nil
}
