package dropfolder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
)

// recall moves back the files that have grown in the archive, and lists the folder again.
// A sender that had only paused still has its file open, and writes on wherever that is.
func (p *pass) recall(ctx context.Context, summary *Summary) (err error) {
	moved := false
	for _, path := range slices.Sorted(maps.Keys(p.inventory.byArchivePath)) {
		if filepath.Dir(path) != filepath.Clean(p.archive) {
			continue
		}
		entry, grown := grownFrom(path, p.inventory.byArchivePath[path])
		if !grown {
			continue
		}
		switch err := renameNoReplace(path, entry.Path); {
		case err == nil:
			moved = true
			p.Log.Warn(fmt.Sprintf("%s has grown since it was archived, so it is back at %s; a longer --settle leaves a file until it has arrived", path, entry.Path))
		case !isMissing(path): // or else a run that overlaps has moved it
			file := File{Path: path}.with(Refused, errNotRecalled(path, entry.Path, err))
			summary.add(file)
			p.Report(file)
		}
	}
	if moved {
		p.objects, err = location.ListPresent(ctx, p.values.String("file"))
	}
	return err
}

func errNotRecalled(path, home string, cause error) error {
	if errors.Is(cause, fs.ErrExist) {
		return fmt.Errorf("%s has grown since it was archived, and another file is at %s; the rest is loaded once that has gone", path, home)
	}
	return fmt.Errorf("%s has grown since it was archived: %w; move it back to have the rest loaded", path, cause)
}

// grownFrom returns the entry whose file is at path, if more has been added to it. There
// are several if the archive has been cleared, and the name used again.
func grownFrom(path string, entries []ledger.Entry) (ledger.Entry, bool) {
	info, err := os.Stat(path)
	if err != nil || slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.ArchivedSize == info.Size() }) {
		return ledger.Entry{}, false
	}
	for _, e := range slices.Backward(entries) {
		if e.ArchivedSize < info.Size() && digestOfStart(path, e.ArchivedSize) == e.Digest {
			return e, true
		}
	}
	return ledger.Entry{}, false
}

// digestOfStart is empty if the file cannot be read. It does not decompress, as a
// compressed file that was still arriving would not have been loaded.
func digestOfStart(path string, size int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := xxh3.New()
	if _, err := io.CopyN(hash, file, size); err != nil {
		return ""
	}
	return driver.Digest(hash)
}
