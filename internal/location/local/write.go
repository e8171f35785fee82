package local

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"

	"github.com/tranche/tranche/internal/location/driver"
)

// A Draft is a file that is being written under a temporary name. Once it is
// closed, [Publish] puts it in place whole. A write that fails also fails Close.
type Draft struct {
	*bufio.Writer
	file *os.File
	// created says that the name, too, is yet to be made durable.
	created bool
}

// CreateDraft starts a draft at path, in place of any file there.
func CreateDraft(path string) (*Draft, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &Draft{Writer: bufio.NewWriterSize(file, driver.BlockSize), file: file, created: true}, nil
}

// ReopenDraft goes on with a draft after its first length bytes, and drops the rest.
func ReopenDraft(path string, length int64) (*Draft, error) {
	if err := os.Truncate(path, length); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	return &Draft{Writer: bufio.NewWriterSize(file, driver.BlockSize), file: file}, nil
}

// Path is the temporary name.
func (d *Draft) Path() string { return d.file.Name() }

// CopyMode gives the draft the permissions of the file at path, if there is one.
func (d *Draft) CopyMode(path string) {
	if old, err := os.Stat(path); err == nil {
		_ = d.file.Chmod(old.Mode().Perm() | 0o600) // not every file system has modes
	}
}

// Close makes what has been written durable.
func (d *Draft) Close() error {
	err := errors.Join(d.Flush(), d.file.Sync(), d.file.Close())
	if err == nil && d.created {
		syncFolder(d.Path())
	}
	return err
}

// Discard deletes the draft, whether or not it is closed.
func (d *Draft) Discard() error {
	_ = d.file.Close() // its content is no longer wanted
	return os.Remove(d.Path())
}

// Publish durably gives a closed draft its real name, which is in the same folder.
func Publish(draft, path string) error {
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	syncFolder(path)
	return nil
}

// syncFolder makes a file's name durable, where the system can.
func syncFolder(path string) {
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = errors.Join(folder.Sync(), folder.Close())
	}
}
