package location

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/urlname"
)

var errNoS3 = errs.NotLinked("S3", "s3")

// unlinked claims the URLs that no extension has, which must not pass for paths.
type unlinked struct{}

func (unlinked) Claims(pattern string) bool { return urlname.IsURL(pattern) }

func (unlinked) List(_ context.Context, pattern string) ([]driver.Object, error) {
	switch scheme := urlname.Scheme(pattern); {
	case scheme == "s3":
		return nil, errNoS3
	case urlname.IsWeb(pattern):
		return nil, errs.NotLinked("reading from the web", "https")
	default:
		return nil, fmt.Errorf("%s:// is not a place that files are read from; give a path, s3:// or https://, or pipe the file to standard input", scheme)
	}
}

func (u unlinked) ListPresent(ctx context.Context, pattern string) ([]driver.Object, error) {
	return u.List(ctx, pattern)
}

// Base is the last part of a path or URL, without any secret. It does no I/O.
func Base(name string) string { return filepath.Base(urlname.Plain(name)) }

// AllIn returns the glob of a folder's files, if name is a folder or an archive. A bucket's must end in a slash.
func AllIn(ctx context.Context, name string) (glob string, isFolder bool) {
	if archiveEnd.MatchString(Base(name)) {
		if objects, err := List(ctx, name); err == nil && objects[0].Archive != "" {
			return inArchive(name, "*"), true
		}
	}
	if urlname.IsURL(name) {
		folder := strings.TrimSuffix(name, "/")
		return folder + "/*", !urlname.IsWeb(name) && (folder != name || strings.Count(name, "/") == 2)
	}
	info, err := os.Stat(name)
	return filepath.Join(name, "*"), err == nil && info.IsDir()
}
