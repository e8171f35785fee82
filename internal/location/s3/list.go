package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/remote"
)

const (
	wildcards   = `*?[`
	maxMatches  = 1_000_000
	listTimeout = 30 * time.Minute
)

// List implements [driver.Location].
func (b Buckets) List(ctx context.Context, pattern string) ([]driver.Object, error) {
	objects, err := b.ListPresent(ctx, pattern)
	switch {
	case err != nil || len(objects) > 0:
		return objects, err
	case strings.ContainsAny(pattern, wildcards):
		return nil, fmt.Errorf("no object matches %s", pattern)
	}
	return nil, errs.Mark(fs.ErrNotExist, fmt.Errorf("there is no object %s; if it is a folder, name its files, as in %[1]s/*.csv", pattern))
}

// ListPresent implements [driver.FolderLocation]. Only the bucket has to be there, as a folder
// is no more than the start of some keys.
func (Buckets) ListPresent(ctx context.Context, pattern string) ([]driver.Object, error) {
	at, err := parse(pattern)
	if err != nil {
		return nil, driver.CannotRead(pattern, err)
	}
	// A key that looks like a glob is still that object, and one object needs no right to list.
	meta, err := remote.Fetch(at.fetch).Stat(ctx)
	switch isGlob := strings.ContainsAny(at.key, wildcards); {
	case err == nil:
		meta.Ranges = true // which an empty one does not show
		return []driver.Object{at.object(meta)}, nil
	case isGlob && !errors.Is(err, driver.ErrUnreachable):
		objects, err := at.glob(ctx)
		if err != nil {
			return nil, driver.CannotRead(pattern, err)
		}
		return objects, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	}
	return nil, driver.CannotRead(pattern, err)
}

// glob lists one level at a time, so that it reads no folder which cannot match.
func (at place) glob(ctx context.Context) (objects []driver.Object, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, fmt.Errorf("the listing takes more than %s; narrow the pattern", listTimeout))
	defer cancel()
	parts, found := strings.SplitAfter(at.key, "/"), map[string]remote.Meta{"": {}}
	for _, part := range parts {
		folders := found
		found = map[string]remote.Meta{}
		for folder := range folders {
			if strings.HasSuffix(part, "/") && !strings.ContainsAny(part, wildcards) {
				found[folder+part] = remote.Meta{}
			} else if err := at.match(ctx, folder, part, found); err != nil {
				return nil, err
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(found)) {
		objects = append(objects, place{at.bucket, key}.object(found[key]))
	}
	return objects, nil
}

// match adds to found what matches one part of a pattern in a folder. A part that ends in a
// slash matches folders, and any other objects.
func (at place) match(ctx context.Context, folder, part string, found map[string]remote.Meta) error {
	options := minio.ListObjectsOptions{Prefix: folder + part, FetchOwner: new(false)}
	if i := strings.IndexAny(part, wildcards+`\`); i >= 0 {
		options.Prefix = folder + strings.TrimRight(part[:i], ".") // some servers take a dot for a folder
	}
	err := at.do(ctx, "s3:ListBucket", func(c client) error {
		for entry := range c.ListObjectsIter(ctx, at.bucket, options) {
			if entry.Err != nil || len(found) > maxMatches {
				return entry.Err
			}
			if matches(part, strings.TrimPrefix(entry.Key, folder)) {
				found[entry.Key] = remote.Meta{Size: entry.Size, Version: entry.ETag, Modified: entry.LastModified, Ranges: true}
			}
		}
		return ctx.Err() // at which the library ends a listing as if it were whole
	})
	if len(found) > maxMatches {
		return fmt.Errorf("it matches more than %d keys; narrow the pattern", maxMatches)
	}
	return err
}

// matches leaves out hidden files, as a shell does, and the objects that only mark a folder.
func matches(part, name string) bool {
	isFolder := strings.HasSuffix(name, "/")
	if name == "" || isFolder != strings.HasSuffix(part, "/") || strings.HasSuffix(name, "_$folder$") ||
		!isFolder && strings.HasPrefix(name, ".") && !strings.HasPrefix(part, ".") {
		return false
	}
	matched, _ := path.Match(part, name) // a malformed pattern matches nothing
	return matched || name == part
}
