//go:build !unix

package ledger

import "path/filepath"

func fileIdentity(path string) (string, error) { return filepath.EvalSymlinks(path) }
