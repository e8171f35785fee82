package location

import (
	"bytes"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tranche/tranche/internal/location/https"
	"github.com/tranche/tranche/internal/location/remote"
	"github.com/tranche/tranche/internal/location/s3"
	"github.com/tranche/tranche/internal/testutil/s3test"
)

func init() {
	Register(s3.Buckets{})
	Register(https.Web{})
	fixtures["S3"] = fixture{
		location: s3.Buckets{}, missing: "s3://bucket/folder/",
		put: func(t *testing.T, data []byte) string { return s3test.New(t).Put("in [1]?.csv", string(data)) },
		overwrite: func(t *testing.T, pattern string, data []byte) {
			b := s3test.New(t)
			name, key, _ := strings.Cut(strings.TrimPrefix(pattern, "s3://"), "/")
			b.ID = name
			b.Put(key, string(data))
		},
	}
	overwrite := func(_ *testing.T, url string, data []byte) { served.Store(url, data) }
	fixtures["HTTPS"] = fixture{location: https.Web{}, missing: "https:///in.csv", overwrite: overwrite, put: serving(true, true)}
	fixtures["HTTPS without ranges"] = fixture{location: https.Web{}, overwrite: overwrite, put: serving(true, false)}
	// Only Verify can see that this has changed, which package remote tests.
	fixtures["HTTPS without versions"] = fixture{location: https.Web{}, put: serving(false, false)}
}

// served has the content of each URL.
var served sync.Map

func serving(versions, ranges bool) func(*testing.T, []byte) string {
	return func(t *testing.T, data []byte) string {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			content, _ := served.Load("https://" + r.Host + r.URL.Path)
			if versions {
				w.Header().Set("ETag", strconv.Quote(DigestOf(string(content.([]byte)))))
			}
			if !ranges {
				r.Header.Del("Range")
			}
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content.([]byte)))
		}))
		t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
		roots := x509.NewCertPool()
		roots.AddCert(server.Certificate())
		https.Transport = remote.NewTransport(roots)
		served.Store(server.URL+"/in.csv", data)
		return server.URL + "/in.csv"
	}
}
