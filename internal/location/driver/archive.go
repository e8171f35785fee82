package driver

import (
	"context"
	"io"
)

// An Unpacker opens one kind of archive, wherever that is. Its errors do not name the archive.
type Unpacker interface {
	// Members returns the files in an archive, by their paths, which have slashes. Of their
	// [Info], only the Size is needed.
	Members(ctx context.Context, archive Archive) (map[string]Object, error)
}

// An Archive is an object whose members are files.
type Archive interface {
	// Open returns its bytes, whose reads fail if it has changed or ctx has ended.
	Open(ctx context.Context) (content *io.SectionReader, release func(), err error)
	// Verify fails if it has changed since it was listed.
	Verify(ctx context.Context) error
}
