package cli

import "github.com/tranche/tranche/cli/internal/term"

//go:fix inline
func printable(text string) string { return term.Printable(text) }
