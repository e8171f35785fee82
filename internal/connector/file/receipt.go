package file

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Receipt tells whether a step's file has been put in place. The ledger cannot, as the
// rename comes before the commit that records it. It may be stored as JSON.
type Receipt struct {
	Path    string   `json:"path"`
	Content checksum `json:"content"`
	StepID  string   `json:"step"`
	Format  string   `json:"format,omitempty"`
}

// ReceiptOf returns the receipt for what the step has written up to its last checkpoint.
func ReceiptOf(ctx context.Context) Receipt {
	s, _ := stateValue.Get(ctx) // with no path, nothing is in place
	return Receipt{s.Path, s.Content, s.StepID, s.Layout.Format}
}

// InPlace reports whether the file is there, with that content.
func (r Receipt) InPlace() bool {
	return state{Path: r.Path, Content: r.Content, Layout: OutputSpec{Format: r.Format}}.verifyPublished() == nil
}

// HasTemporary reports whether the step has a file that has not been renamed.
func (r Receipt) HasTemporary() bool {
	entries, _ := os.ReadDir(filepath.Dir(r.Path)) // the folder may have gone
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return strings.HasPrefix(entry.Name(), state{StepID: r.StepID}.temporaryPrefix())
	})
}

// IsGone reports whether the content is neither in a temporary file nor in place.
func (r Receipt) IsGone() bool { return !r.HasTemporary() && !r.InPlace() }
