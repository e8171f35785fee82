package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tranche/tranche/internal/location"
)

// A Receipt tells whether a step's file has been put in place. The ledger cannot, as the
// rename comes before the commit that records it. It may be stored as JSON.
type Receipt struct {
	Path    string   `json:"path"`
	Content checksum `json:"content"`
	StepID  string   `json:"step"`
	Format  string   `json:"format,omitempty"`
	// Execution is the one that had the content. An earlier one may have left a file on another machine.
	Execution int64 `json:"execution,omitempty"`
	// Witness is the id of an empty upload that the store keeps until just before the file is put in place.
	Witness string `json:"witness,omitempty"`
}

// ReceiptOf returns the receipt for what the step has written up to its last checkpoint.
func ReceiptOf(ctx context.Context) Receipt {
	s, _ := stateValue.Get(ctx) // with no path, nothing is in place
	execution, _ := s.executionOf(filepath.Base(s.Temporary))
	return Receipt{Path: s.Path, Content: s.Content, StepID: s.StepID, Format: s.Layout.Format, Execution: execution}
}

func (r Receipt) state() state {
	return state{Path: r.Path, Content: r.Content, StepID: r.StepID, Layout: OutputSpec{Format: r.Format}}
}

// InPlace reports whether the file is there, with that content. It fails if there is no telling.
func (r Receipt) InPlace(ctx context.Context) (bool, error) {
	err := r.state().verifyPublished(ctx)
	if errors.Is(err, errUnknown) {
		return false, fmt.Errorf("cannot tell whether %s is in place: %w", r.Path, err)
	}
	return err == nil, nil
}

// HasTemporary reports whether the step has a file that has not been put in place.
func (r Receipt) HasTemporary() bool {
	s := r.state()
	entries, _ := os.ReadDir(s.folder()) // it may have gone
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		execution, ours := s.executionOf(entry.Name())
		return ours && execution >= r.Execution
	})
}

// Witnessed returns the receipt with a Witness, if the file is to be uploaded. Unlike the
// temporary file, that outlasts the manager's machine.
func (r Receipt) Witnessed(ctx context.Context) Receipt {
	if store, err := location.StoreOf(r.Path); err == nil {
		r.Witness, _ = store.BeginUpload(ctx, r.state().witnessName()) // without one, the user is asked
	}
	return r
}

// IsUnsent reports whether anything shows that the file has never been put in place.
func (r Receipt) IsUnsent(ctx context.Context) (bool, error) {
	if drafted := r.HasTemporary(); drafted || r.Witness == "" {
		return drafted, nil
	}
	store, err := location.StoreOf(r.Path)
	if err != nil {
		return false, err
	}
	ids, err := store.Uploads(ctx, r.state().witnessName())
	if err != nil {
		return false, fmt.Errorf("cannot tell whether %s has been in place: %w", r.Path, err)
	}
	return slices.Contains(ids, r.Witness), nil
}
