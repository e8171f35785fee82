package location

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/urlname"
)

// StoreOf returns the location that writes the object at a URL.
func StoreOf(url string) (driver.Store, error) {
	store, writable := locationOf(url).(driver.Store)
	switch scheme := urlname.Scheme(url); {
	case writable:
		return store, nil
	case scheme == "s3":
		return nil, errNoS3
	default:
		return nil, errs.Usage(fmt.Errorf("%s:// is not a place that files are written to; give a path, or s3://", scheme))
	}
}

// OpenStored returns the stored bytes of the object that has exactly that name, or [fs.ErrNotExist].
func OpenStored(ctx context.Context, name string) (*io.SectionReader, error) {
	objects, err := ListPresent(ctx, name)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(objects, func(o Object) bool { return o.Name == name })
	if i < 0 {
		return nil, fs.ErrNotExist
	}
	o := objects[i]
	return io.NewSectionReader(NewBlockReader(ctx, o.Label, o.Size, o.Confirms), 0, o.Size), nil
}
