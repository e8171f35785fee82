package remote_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
	"github.com/tranche/tranche/internal/location/https"
	"github.com/tranche/tranche/internal/location/remote"
)

func init() { location.Register(https.Web{}) }

var original = func() string {
	var lines strings.Builder
	for i := 0; lines.Len() < 6*driver.BlockSize; i++ {
		fmt.Fprintln(&lines, i)
	}
	return lines.String()
}()

// edits keep the size, and differ only at one end.
var edits = []string{"x" + original[1:], original[:len(original)-1] + "x"}

// A kind is what a server offers.
type kind struct{ versions, ranges, chunked bool }

func eachKind(t *testing.T, test func(*testing.T, *site)) {
	for _, k := range []kind{{true, true, false}, {true, false, false}, {false, true, false}, {false, false, true}} {
		t.Run(fmt.Sprintf("%+v", k), func(t *testing.T) {
			s := &site{kind: k, content: original}
			s.url = serve(t, s.ServeHTTP)
			test(t, s)
		})
	}
}

type site struct {
	kind
	url string

	mu      sync.Mutex
	content string
	// cuts say after how many bytes each of the next downloads is dropped, or if negative, stalls.
	cuts []int
	// afterCut then replaces the content.
	afterCut string
	// downloads has the Range header of each request that is not for one byte.
	downloads []string
}

func (s *site) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out := &faulty{ResponseWriter: w, ctx: r.Context(), chunked: s.chunked}
	s.mu.Lock()
	content, offers := s.content, s.kind
	if byteRange := r.Header.Get("Range"); byteRange != "bytes=0-0" {
		if s.downloads = append(s.downloads, byteRange); len(s.cuts) > 0 {
			out.cut, s.cuts, s.content = s.cuts[0], s.cuts[1:], cmp.Or(s.afterCut, content)
		}
	}
	s.mu.Unlock()
	if offers.versions {
		w.Header().Set("ETag", strconv.Quote(location.DigestOf(content)))
	}
	if !offers.ranges {
		r.Header.Del("Range")
	}
	http.ServeContent(out, r, "in.csv", time.Time{}, strings.NewReader(content))
}

type faulty struct {
	http.ResponseWriter
	ctx       context.Context
	chunked   bool
	cut, sent int
}

func (f *faulty) WriteHeader(status int) {
	if f.chunked {
		f.Header().Del("Content-Length")
	}
	f.ResponseWriter.WriteHeader(status)
}

func (f *faulty) Write(p []byte) (int, error) {
	room := max(f.cut, -f.cut) - f.sent
	if f.sent += len(p); f.cut == 0 || len(p) <= room {
		return f.ResponseWriter.Write(p)
	}
	_, _ = f.ResponseWriter.Write(p[:room])
	if _ = http.NewResponseController(f.ResponseWriter).Flush(); f.cut < 0 {
		<-f.ctx.Done()
	}
	panic(http.ErrAbortHandler)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	https.Transport = remote.NewTransport(roots)
	return server.URL + "/in.csv"
}

func list(t *testing.T, url string, fingerprint bool) location.Object {
	objects, err := location.List(t.Context(), url)
	require.NoError(t, err)
	if fingerprint {
		_, err = location.Fingerprint(t.Context(), objects)
		require.NoError(t, err)
	}
	return objects[0]
}

func read(ctx context.Context, object location.Object) (string, error) {
	r, err := object.Open(ctx)
	if err != nil {
		return "", err
	}
	defer r.Close()
	content, err := io.ReadAll(r)
	return string(content), err
}

func requireWhole(t *testing.T, object location.Object) {
	t.Helper()
	content, err := read(t.Context(), object)
	require.NoError(t, err)
	require.Equal(t, location.DigestOf(original), location.DigestOf(content))
}

func TestADroppedOrStalledDownloadGoesOn(t *testing.T) {
	eachKind(t, func(t *testing.T, s *site) {
		object := list(t, s.url, false)
		s.change(func() { s.cuts = []int{1, 10, 20, 30, 40, 50, 60, 300_000} })
		requireWhole(t, object)
		s.change(func() {
			assert.Equal(t, s.versions && s.ranges, s.downloads[2] == "bytes=11-", "it goes on by range if that is safe")
			s.cuts = []int{-100}
		})
		remote.SetStallTimeout(t, 300*time.Millisecond)
		requireWhole(t, list(t, s.url, false))
	})
}

func TestACutBodyIsNotAWholeOne(t *testing.T) {
	eachKind(t, func(t *testing.T, s *site) {
		object := list(t, s.url, false)
		s.change(func() { s.ranges, s.cuts = false, slices.Repeat([]int{300_000}, 100) })
		_, err := read(t.Context(), object)
		require.ErrorContains(t, err, "the connection ends early, after 6 attempts")
		require.NotErrorIs(t, err, io.ErrUnexpectedEOF)
	})
}

func TestAStopEndsAStalledDownload(t *testing.T) {
	eachKind(t, func(t *testing.T, s *site) {
		object := list(t, s.url, false)
		s.change(func() { s.cuts = []int{-10} })
		ctx, stop := context.WithTimeoutCause(t.Context(), 10*time.Millisecond, os.ErrClosed)
		defer stop()
		_, err := read(ctx, object)
		require.ErrorIs(t, err, os.ErrClosed)
	})
}

func TestTwoVersionsAreNeverJoined(t *testing.T) {
	eachKind(t, func(t *testing.T, s *site) {
		for _, cut := range []int{100, 2*driver.BlockSize + 100} {
			for _, replacement := range []string{edits[0], strings.ReplaceAll(original, "1", "x"), original[:50], edits[0] + "more"} {
				s.change(func() { s.content, s.cuts, s.afterCut = original, []int{cut}, replacement })
				content, err := read(t.Context(), list(t, s.url, false))
				require.ErrorIs(t, err, guard.ErrChanged)
				require.True(t, strings.HasPrefix(original, content))
			}
		}
	})
}

func TestAChangeAfterTheFingerprintIsNoticed(t *testing.T) {
	for _, spoolSize := range []int64{driver.BlockSize, 1 << 30} {
		remote.SetSpoolSize(t, spoolSize)
		eachKind(t, func(t *testing.T, s *site) {
			for _, edit := range edits {
				s.change(func() { s.content = original })
				object := list(t, s.url, true)
				requireWhole(t, object)
				require.NoError(t, object.Verify(t.Context()))
				s.change(func() { s.content = edit })
				content, err := read(t.Context(), object)
				require.True(t, strings.HasPrefix(original, content))
				require.Equal(t, content != original, err != nil)
				require.ErrorIs(t, object.Verify(t.Context()), guard.ErrChanged)
			}
		})
	}
}

func TestTheFingerprintSparesLaterDownloads(t *testing.T) {
	eachKind(t, func(t *testing.T, s *site) {
		object := list(t, s.url, true)
		s.change(func() { s.downloads = nil })
		requireWhole(t, object)
		random, err := object.OpenRandom(t.Context())
		require.NoError(t, err)
		defer random.Close()
		content, err := io.ReadAll(random)
		require.NoError(t, err)
		require.Equal(t, location.DigestOf(original), location.DigestOf(string(content)))
		s.change(func() { assert.Empty(t, s.downloads) })
	})
}

func TestTheLastLookNeedsAnAnswer(t *testing.T) {
	var status atomic.Int64
	status.Store(http.StatusOK)
	object := list(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", `"1"`)
		w.WriteHeader(int(status.Load()))
	}), true)
	for answer, want := range map[int64]error{http.StatusNotFound: nil, http.StatusForbidden: nil, http.StatusServiceUnavailable: driver.ErrUnreachable} {
		status.Store(answer)
		require.ErrorIs(t, location.VerifyAll(t.Context(), []location.Object{object}), want)
	}
}

func TestWhatIsNeverTheSameIsRefusedAtOnce(t *testing.T) {
	objects := []location.Object{list(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, rand.Text()) }), false)}
	_, err := location.Fingerprint(t.Context(), objects)
	require.ErrorContains(t, err, "other bytes each time")
}

func TestAnswers(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "plain")
	}))
	defer plain.Close()
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "other", r.Referer(), r.Header.Get("Authorization"))
	})
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	fmt.Fprint(z, "unzipped")
	require.NoError(t, z.Close())
	encoded := func(encoding string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			_, _ = w.Write(zipped.Bytes())
		}
	}
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.RequestURI, code) }
	}
	to := func(url string) http.HandlerFunc { return http.RedirectHandler(url, http.StatusFound).ServeHTTP }
	for want, handler := range map[string]http.HandlerFunc{
		"^ann hush sig=hush$": func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			fmt.Fprint(w, user, " ", password, " ", r.URL.RawQuery)
		},
		"^$": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Range") != "" {
				w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
			}
		},
		"^unzipped$":                   encoded("gzip"),
		`Content-Encoding "br"`:        encoded("br"),
		"^other$":                      to(other),
		"redirects to plain HTTP":      to(plain.URL + "?hush"),
		"redirects to what is not":     to("file:///in.csv?hush"),
		"redirects more than 10 times": to("/in.csv?hush"),
		"204 No Content":               status(http.StatusNoContent),
		"403 Forbidden; if its signat": status(http.StatusForbidden),
		"404 Not Found":                status(http.StatusNotFound),
		"503 .* after 6 attempts":      status(http.StatusServiceUnavailable),
		"does not say where it ends": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Transfer-Encoding", "identity")
			fmt.Fprint(w, "a,b\n")
		},
	} {
		objects, err := location.List(t.Context(), strings.Replace(serve(t, handler), "//", "//ann:hush@", 1)+"?sig=hush")
		var got string
		if err == nil {
			got, err = read(t.Context(), objects[0])
		}
		if err != nil {
			got = err.Error()
			assert.NotContains(t, got, "hush")
		}
		assert.Regexp(t, want, got)
	}
	content, err := read(t.Context(), list(t, plain.URL, false))
	require.NoError(t, err)
	assert.Equal(t, "plain", content)

	https.Transport = remote.NewTransport(x509.NewCertPool())
	_, err = location.List(t.Context(), other)
	require.ErrorContains(t, err, "SSL_CERT_FILE")
}
