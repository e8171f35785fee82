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

// isOpenForWriting goes by the refusal of a lease. Only a file's owner may ask for one,
// so for anyone else the answer is no.
func isOpenForWriting(file *os.File) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil || isRemote(uint32(system.Type)) {
		return false
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file would end it too
	}
	return errors.Is(err, unix.EAGAIN)
}

// isRemote is true of the file systems that also refuse a lease if their server has granted none.
func isRemote(kind uint32) bool {
	return kind == unix.NFS_SUPER_MAGIC || kind == unix.CIFS_SUPER_MAGIC || kind == unix.SMB2_SUPER_MAGIC
}
