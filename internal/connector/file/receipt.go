package file

import (
	"context"
	"io"
)

// A Receipt tells whether a step's file has been put in place. The ledger cannot, as the
// rename comes before the commit that records it. It may be stored as JSON.
type Receipt struct {
	Path    string   `json:"path"`
	Content checksum `json:"content"`
}

// ReceiptOf returns the receipt for what the step has written up to its last checkpoint.
func ReceiptOf(ctx context.Context) Receipt {
	s, _ := stateValue.Get(ctx) // with no path, nothing is in place
	return Receipt{s.Path, s.Content}
}

// InPlace reports whether the file is there, with that content.
func (r Receipt) InPlace() bool {
	return state{Path: r.Path, Content: r.Content}.copyPublished(io.Discard) == nil
}
