//go:build unix

package sqlite

import (
	"fmt"
	"io/fs"
	"syscall"
)

// fileIdentity is the same through any link or mount.
func fileIdentity(path string) (string, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return "", &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino), nil
}
