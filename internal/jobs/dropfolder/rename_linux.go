package dropfolder

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// renameNoReplace fails with fs.ErrExist rather than replace a file.
func renameNoReplace(from, to string) error {
	switch err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE); {
	case err == nil:
		return nil
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOSYS): // as on NFS
		return renameIfFree(from, to)
	default:
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
}
