package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/driver"
)

// Digests are stored, so their definitions can never change.

// Fingerprint gives each object but a pipe its Digest, and holds every later read
// of it to the same bytes. It returns a digest of all the bytes as they are
// stored, which is empty if any object is a pipe.
func Fingerprint(ctx context.Context, objects []Object) (_ string, err error) {
	all := xxh3.New()
	for i := range InTurn(ctx, objects, ToRead) {
		if objects[i].Digest, err = objects[i].source.Fingerprint(ctx, all); err != nil {
			return "", driver.CannotRead(objects[i].Label, err)
		}
	}
	if AnyPipe(objects) {
		return "", nil
	}
	return driver.Digest(all), nil
}

// DigestOf is the digest of a file with this content.
func DigestOf(content string) string { return fmt.Sprintf("%x", xxh3.HashString128(content).Bytes()) }

// Spool reads the pipes among objects to their ends, so that their digests are
// known before they are used. Their content waits in temporary files until release.
func Spool(ctx context.Context, objects []Object) (release func(), err error) {
	var files []*os.File
	release = func() {
		for _, file := range files {
			removeSpool(file)
		}
	}
	for i := range objects {
		if !objects[i].Pipe {
			continue
		}
		file, err := createSpool()
		if err == nil {
			files = append(files, file)
			err = objects[i].spoolTo(ctx, file)
		}
		if err != nil {
			return release, fmt.Errorf("cannot copy %s to a temporary file in %s: %w", objects[i], os.TempDir(), err)
		}
	}
	return release, nil
}

func createSpool() (*os.File, error) {
	file, err := os.CreateTemp("", "tranche-input-")
	if err == nil {
		_ = os.Remove(file.Name()) // so that a kill leaves nothing; Windows waits for removeSpool
	}
	return file, err
}

func removeSpool(file *os.File) {
	_ = file.Close() // its content is no longer wanted
	_ = os.Remove(file.Name())
}

func (o *Object) spoolTo(ctx context.Context, file *os.File) error {
	content, err := o.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(file, content)
	if err = errors.Join(err, context.Cause(ctx)); err != nil {
		return err
	}
	o.Digest, o.source = content.Digest(), spooled{o.source, file}
	_, err = file.Seek(0, io.SeekStart)
	return err
}

// spooled is a pipe whose content is in a temporary file. It is its own reader.
type spooled struct {
	driver.Object
	io.Reader
}

func (s spooled) Open(context.Context) (driver.Reader, error) { return s, nil }
func (s spooled) ForLookAhead() driver.Object                 { return s }
func (spooled) Progress() int64                               { return 0 }
func (spooled) Close() error                                  { return nil }
