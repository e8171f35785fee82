// Package s3 is the location of objects in Amazon S3, and in servers that speak its protocol.
//
// list.go matches globs, upload.go writes, and settings.go finds the server and the credentials.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/remote"
	"github.com/tranche/tranche/internal/urlname"
)

const prefix = "s3://"

// Buckets is the [driver.Location] of s3://BUCKET/KEY.
type Buckets struct{}

// Claims implements [driver.Location].
func (Buckets) Claims(pattern string) bool { return urlname.Scheme(pattern) == "s3" }

// ReadAt implements [driver.RangeLocation].
func (Buckets) ReadAt(ctx context.Context, name string, p []byte, offset int64) (version string, err error) {
	at, err := parse(name)
	if err != nil {
		return "", err
	}
	return remote.Fetch(at.fetch).ReadAt(ctx, p, offset)
}

// A place is a key, or a pattern of keys, in a bucket. A key is taken as it is written, with no escapes.
type place struct{ bucket, key string }

func parse(name string) (at place, err error) {
	at.bucket, at.key, _ = strings.Cut(name[len(prefix):], "/")
	switch {
	case strings.Contains(at.bucket, "@"):
		return at, errs.Usage(errors.New("credentials do not go in the URL; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"))
	case s3utils.CheckValidBucketName(at.bucket) != nil || strings.Contains(at.bucket, ":"):
		return at, errs.Usage(fmt.Errorf("%q is not a bucket's name; write s3://BUCKET/KEY, and any server in AWS_ENDPOINT_URL", at.bucket))
	case at.key == "" || strings.HasSuffix(at.key, "/"):
		return at, errs.Usage(fmt.Errorf("it is a folder; name its files, as in %s/*.csv", strings.TrimSuffix(name, "/")))
	}
	return at, errs.Usage(s3utils.CheckValidObjectName(at.key))
}

func (at place) String() string { return prefix + at.bucket + "/" + at.key }

func (at place) object(meta remote.Meta) driver.Object {
	return remote.NewObject(at.String(), path.Base(at.key), meta, at.fetch)
}

// try makes a request once.
func (at place) try(permission string, request func(client) error) error {
	c, err := currentClient()
	if err != nil {
		return err
	}
	return c.explain(request(c), at.bucket, permission)
}

// do makes a request until it succeeds, or cannot.
func (at place) do(ctx context.Context, permission string, request func(client) error) error {
	return remote.Retry(ctx, func() error { return at.try(permission, request) })
}

// fetch is the [remote.Fetch].
func (at place) fetch(ctx context.Context, byteRange string) (header http.Header, body io.ReadCloser, err error) {
	var options minio.GetObjectOptions
	if byteRange != "" {
		options.Set("Range", byteRange)
	}
	err = at.try("s3:GetObject", func(c client) (err error) {
		body, _, header, err = c.GetObject(ctx, at.bucket, at.key, options)
		return err
	})
	return header, body, err
}
