package column

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/tranche/tranche/internal/errs"
)

// Unmarshal decodes the metadata at the start of encoded, and returns its length.
func Unmarshal[T Footer | spec.PageHeader](encoded []byte, into *T) (length int, err error) {
	in := &boundedReader{unbounded: new(thrift.CompactProtocol).NewReaderFromBytes(encoded), size: len(encoded)}
	err = errs.Recover(func() error { return thrift.NewDecoder(in).Decode(into) })
	return in.BytesRead(), err
}

// A boundedReader keeps the decoder from making a list as long, or going as deep, as the bytes claim.
type boundedReader struct {
	unbounded
	size int
	// unread counts the structs that have been announced and have not ended.
	unread int
}

// unbounded has this name as the interface has a method called Reader.
type unbounded = thrift.Reader

const maxUnread = 1 << 18

var errUnbounded = errors.New("it describes more than it can hold")

func (r *boundedReader) ReadField() (thrift.Field, error) {
	field, err := r.unbounded.ReadField()
	if field.Type == thrift.STOP {
		r.unread--
	} else if err == nil {
		err = r.announce(field.Type, 1)
	}
	return field, err
}

func (r *boundedReader) ReadList() (thrift.List, error) {
	list, err := r.unbounded.ReadList()
	switch {
	case err != nil:
		return list, err
	case int(list.Size) > r.size-r.BytesRead(), list.Type == thrift.LIST:
		return list, errUnbounded
	}
	return list, r.announce(list.Type, int(list.Size))
}

// Discard passes over the bytes of a field that is not wanted. Without it the decoder would lose its place.
func (r *boundedReader) Discard(n int) (int, error) {
	return r.unbounded.(interface{ Discard(int) (int, error) }).Discard(n) //nolint:forcetypeassert // a reader of bytes has it
}

func (r *boundedReader) announce(kind thrift.Type, count int) error {
	if kind == thrift.STRUCT {
		r.unread += count
	}
	if r.unread > maxUnread || kind == thrift.MAP || kind == thrift.SET { // Parquet has neither
		return errUnbounded
	}
	return nil
}
