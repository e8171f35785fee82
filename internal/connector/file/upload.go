package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/urlname"
)

// This file is what differs for an output in an object store. It is written to the manager's
// disk like any other, and an upload takes the place of the rename.
//
// A manager that has been replaced cannot complete its upload. If that began before the next
// manager's fence, that manager cancels it. Otherwise its own transaction has ended, which it
// looks at once the upload has begun.

func (s state) isUploaded() bool { return urlname.IsURL(s.Path) }

// folder is where the temporary files are: beside the real one, so that a rename works.
func (s state) folder() string {
	if s.isUploaded() {
		return filepath.Join(os.TempDir(), "tranche-export-"+s.StepID)
	}
	return filepath.Dir(s.Path)
}

// witnessName is the object that the step's [Receipt.Witness] would become.
func (s state) witnessName() string { return s.Path + ".tranche-" + s.StepID }

// askStore refuses the URL of an output unless its store does as it is asked.
func askStore(ctx context.Context, url string, request func(driver.Store, context.Context, string) error) error {
	url = urlname.Of(url)
	store, err := location.StoreOf(url)
	if err == nil {
		err = request(store, ctx, url)
	}
	if err != nil {
		return errs.Refuse(fmt.Errorf("cannot write %s: %w", url, err))
	}
	return nil
}

// takeOverPlace is [CheckPlace] for the manager that has raised the fence.
func takeOverPlace(ctx context.Context, path string) error {
	if urlname.IsURL(path) {
		return askStore(ctx, path, driver.Store.CancelUploads)
	}
	return CheckPlace(ctx, path)
}

// upload puts the finished file in place, and removes it.
func (s state) upload(ctx context.Context, step *chunk.Control, finished string) error {
	store, err := location.StoreOf(s.Path)
	if err != nil {
		return err
	}
	file, err := os.Open(finished)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	sent := false
	holdsStep := func() error { return step.Tx.GetContext(ctx, new(int), "SELECT 1") }
	err = store.Upload(ctx, s.Path, io.NewSectionReader(file, 0, info.Size()), func() error {
		if err := holdsStep(); err != nil {
			return err
		}
		// These go first, as a [Receipt] takes any that is left to mean that nothing is in place.
		if err := store.CancelUploads(ctx, s.witnessName()); err != nil {
			return err
		}
		_, _ = file.Close(), os.Remove(finished)
		if err := os.Remove(s.Temporary); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		_ = os.Remove(s.folder())
		err := holdsStep() // or another export may have seen them meanwhile, and taken the same rows
		sent = err == nil
		return err
	})
	if err != nil && sent && s.verifyPublished(ctx) == nil { // only the answer was lost
		return nil
	}
	return err
}
