package tally

import "github.com/dustin/go-humanize"

// Grouped is humanize.Comma.
//
//go:fix inline
func Grouped(n int64) string { return humanize.Comma(n) }
