//go:build !unix

package sqlite

import "path/filepath"

func fileIdentity(path string) (string, error) { return filepath.EvalSymlinks(path) }
