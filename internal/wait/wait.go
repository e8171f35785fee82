// Package wait has the waits that the standard library lacks: a sleep that a
// context cuts short, and a retry after the process has been frozen.
package wait

import (
	"context"
	"time"
)

// Sleep pauses for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
