// Package suspend is replaced by package wait.
package suspend

import "github.com/tranche/tranche/internal/wait"

// Retry is wait.RetryIfFrozen.
//
//go:fix inline
func Retry(fn func() error) error { return wait.RetryIfFrozen(fn) }
