// Package s3test gives tests buckets in a real S3 server on loopback. It is apart from package
// testbed, so that other tests do not link the client.
package s3test

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

func init() { server.Setenv(server.NoAWS()) }

// Connect returns a client of the server's administrator.
func Connect(m *server.MinIO) (*minio.Core, error) {
	return minio.NewCore(m.Address, &minio.Options{Creds: credentials.NewStaticV4(server.S3Key, server.S3Secret, ""), Region: server.S3Region})
}

// shared ends with the test binary.
var shared = sync.OnceValues(func() (*minio.Core, error) {
	m, err := server.StartMinIO(context.Background())
	if err != nil {
		return nil, err
	}
	server.Setenv(m.Env())
	return Connect(m)
})

// A Bucket is a test's own.
type Bucket struct {
	*minio.Core
	ID string
	t  testing.TB
}

// New returns an empty bucket, in a server that the AWS_* variables name from then on.
func New(t testing.TB) Bucket {
	t.Helper()
	client, err := shared()
	require.NoError(t, err)
	b := Bucket{client, "b-" + strings.ToLower(rand.Text()), t}
	require.NoError(t, client.MakeBucket(t.Context(), b.ID, minio.MakeBucketOptions{}))
	return b
}

// URL is that of a key or a pattern.
func (b Bucket) URL(key string) string { return "s3://" + b.ID + "/" + key }

// Put stores an object, and returns its URL.
func (b Bucket) Put(key, content string) string {
	b.t.Helper()
	_, err := b.Client.PutObject(b.t.Context(), b.ID, key, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{DisableContentSha256: true})
	require.NoError(b.t, err)
	return b.URL(key)
}

// Get returns an object's content, which must be there.
func (b Bucket) Get(key string) string {
	b.t.Helper()
	body, _, _, err := b.GetObject(b.t.Context(), b.ID, key, minio.GetObjectOptions{})
	require.NoError(b.t, err)
	defer body.Close()
	content, err := io.ReadAll(body)
	require.NoError(b.t, err)
	return string(content)
}
