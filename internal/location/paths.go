package location

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/fake"
)

// Stdin is the path of standard input.
const Stdin = "-"

// A Path is an input that was there when it was looked for.
type Path struct {
	Name string
	// Size is in bytes, or in rows for generated input. It is 0 for a pipe.
	Size int64
	// Pipe is true for anything that can be read only once.
	Pipe bool
	// Digest identifies the content with any compression undone, once
	// [Fingerprint] or [Spool] has read it.
	Digest string

	// found is a regular file as it was when it was looked for.
	found       fs.FileInfo
	blockHashes []uint64
	// spool has a pipe's content, if that has been read already.
	spool *os.File
}

func (p Path) String() string {
	if p.Name == Stdin {
		return "standard input"
	}
	return p.Name
}

// Expand resolves files and globs, one on each line, in order. A glob's matches
// are sorted by name.
func Expand(patterns string) ([]Path, error) {
	var paths []Path
	seen := map[string]bool{}
	for pattern := range strings.SplitSeq(patterns, "\n") {
		if pattern == "" {
			continue
		}
		matches, err := expand(pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range matches {
			if seen[filepath.Clean(path.Name)] {
				return nil, errs.Usage(fmt.Errorf("%s is named twice, which would repeat its records", path))
			}
			seen[filepath.Clean(path.Name)] = true
		}
		paths = append(paths, matches...)
	}
	if len(paths) == 0 {
		return nil, errs.Usage(errors.New("no file is named"))
	}
	return paths, nil
}

func expand(pattern string) ([]Path, error) {
	if pattern == Stdin {
		return []Path{{Name: Stdin, Pipe: true}}, nil
	}
	if fake.Is(pattern) {
		spec, err := fake.Parse(pattern)
		return []Path{{Name: pattern, Size: spec.Rows}}, errs.Usage(err)
	}
	// A file whose name looks like a glob is still that file.
	path, err := stat(pattern)
	if err == nil || !strings.ContainsAny(pattern, "*?[") {
		return []Path{path}, err
	}
	var paths []Path
	for _, name := range glob(pattern) {
		if path, err = stat(name); errors.Is(err, errFolder) {
			continue
		} else if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	return paths, nil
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

func stat(name string) (Path, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return Path{}, cannotRead(name, err)
	case info.IsDir():
		return Path{}, fmt.Errorf("%s %w; name its files, as in %s", name, errFolder, filepath.Join(name, "*.csv"))
	case !info.Mode().IsRegular():
		return Path{Name: name, Pipe: true}, nil
	}
	return Path{Name: name, Size: info.Size(), found: info}, nil
}

func cannotRead(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}
