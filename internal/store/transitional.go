package store

import "context"

// Look is replaced by OpenReadOnly.
//
//go:fix inline
func Look(ctx context.Context, c Config) (*Store, error) { return OpenReadOnly(ctx, c) }
