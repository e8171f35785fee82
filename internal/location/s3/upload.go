package s3

import (
	"cmp"
	"context"
	"crypto/md5" //nolint:gosec // the protocol's check against damage
	"encoding/base64"
	"errors"
	"io"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/internal/location/driver"
)

const (
	// Parts are read from the disk as they are sent, so their size takes no memory.
	minPartSize  = 16 << 20
	maxParts     = 10_000
	partsAtOnce  = 4
	abortTimeout = 5 * time.Second
)

// CheckWritable implements [driver.Store].
func (b Buckets) CheckWritable(ctx context.Context, name string) error {
	_, err := b.Uploads(ctx, name)
	return err
}

// CancelUploads implements [driver.Store].
func (b Buckets) CancelUploads(ctx context.Context, name string) error {
	ids, err := b.Uploads(ctx, name)
	at, _ := parse(name) // if it fails, there are none
	for _, id := range ids {
		err = cmp.Or(err, at.abort(ctx, id))
	}
	return err
}

// Uploads implements [driver.Store]. Those of a key come before those of longer keys, and
// each launch cancels them, so one page has them all.
func (Buckets) Uploads(ctx context.Context, name string) (ids []string, err error) {
	at, err := parse(name)
	if err != nil {
		return nil, err
	}
	err = at.do(ctx, "s3:ListBucketMultipartUploads", func(c client) error {
		page, err := c.ListMultipartUploads(ctx, at.bucket, at.key, "", "", "", 1000)
		for _, upload := range page.Uploads {
			if upload.Key == at.key {
				ids = append(ids, upload.UploadID)
			}
		}
		return err
	})
	return ids, err
}

func (at place) abort(ctx context.Context, id string) error {
	err := at.do(ctx, "s3:AbortMultipartUpload", func(c client) error { return c.AbortMultipartUpload(ctx, at.bucket, at.key, id) })
	if errors.Is(err, errUploadGone) {
		return nil
	}
	return err
}

// BeginUpload implements [driver.Store].
func (Buckets) BeginUpload(ctx context.Context, name string) (id string, err error) {
	at, err := parse(name)
	if err != nil {
		return "", err
	}
	err = at.do(ctx, "s3:PutObject", func(c client) (err error) {
		id, err = c.NewMultipartUpload(ctx, at.bucket, at.key, minio.PutObjectOptions{})
		return err
	})
	return id, err
}

// Upload implements [driver.Store]. Even a small object goes in parts, as a plain PUT could not be cancelled.
func (b Buckets) Upload(ctx context.Context, name string, content *io.SectionReader, beforeCommit func() error) (err error) {
	id, err := b.BeginUpload(ctx, name)
	if err != nil {
		return err
	}
	at, _ := parse(name) // or it would not have begun
	defer func() {
		if err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
			defer cancel()
			_ = at.abort(ctx, id) // or else the next launch does
		}
	}()
	parts, err := at.sendParts(ctx, id, content)
	if err != nil {
		return err
	}
	if err := beforeCommit(); err != nil {
		return err
	}
	return at.do(ctx, "s3:PutObject", func(c client) error {
		_, err := c.CompleteMultipartUpload(ctx, at.bucket, at.key, id, parts, minio.PutObjectOptions{})
		return err
	})
}

func (at place) sendParts(ctx context.Context, id string, content *io.SectionReader) ([]minio.CompletePart, error) {
	partSize := max(minPartSize, content.Size()/maxParts+1)
	parts := make([]minio.CompletePart, max(1, (content.Size()+partSize-1)/partSize))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := range parts {
		start := int64(i) * partSize
		size := min(partSize, content.Size()-start)
		group.Go(func() error {
			sum := md5.New() //nolint:gosec // see the import
			if _, err := io.Copy(sum, driver.UntilDone(ctx, io.NewSectionReader(content, start, size))); err != nil {
				return err
			}
			options := minio.PutObjectPartOptions{Md5Base64: base64.StdEncoding.EncodeToString(sum.Sum(nil)), DisableContentSha256: true}
			return at.do(ctx, "s3:PutObject", func(c client) error {
				part, err := c.PutObjectPart(ctx, at.bucket, at.key, id, i+1, io.NewSectionReader(content, start, size), size, options)
				parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: part.ETag}
				return err
			})
		})
	}
	return parts, group.Wait()
}
