package nights

import (
	"fmt"
	"slices"
)

// take removes one item from a list, and reports whether it was there.
func take[T comparable](list *[]T, item T) bool {
	i := slices.Index(*list, item)
	if i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
	return i >= 0
}

// minus subtracts one multiset from another.
func minus[T comparable](a, b []T) []T {
	b = slices.Clone(b)
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return take(&b, item) })
}

func difference[T comparable](got, want []T) error {
	if extra, missing := minus(got, want), minus(want, got); len(extra)+len(missing) > 0 {
		return fmt.Errorf("%d extra %v, %d missing %v", len(extra), extra, len(missing), missing)
	}
	return nil
}
