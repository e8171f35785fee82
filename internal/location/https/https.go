// Package https is the location of files on the web, each named by its URL.
package https

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/remote"
	"github.com/tranche/tranche/internal/urlname"
)

const maxRedirects = 10

// Transport is replaced by tests, whose servers have certificates of their own.
var Transport = remote.NewTransport(nil)

// Web is the [driver.Location] of https:// and http://.
type Web struct{}

// Claims implements [driver.Location].
func (Web) Claims(pattern string) bool { return urlname.IsWeb(pattern) }

// List implements [driver.Location]. A URL is no glob.
func (Web) List(ctx context.Context, name string) ([]driver.Object, error) {
	target, err := resolve(name)
	if err != nil {
		return nil, driver.CannotRead(name, err)
	}
	fetch := fetcher(target)
	meta, err := fetch.Stat(ctx)
	if err != nil {
		return nil, driver.CannotRead(name, err)
	}
	_, base := path.Split(target.Path)
	return []driver.Object{remote.NewObject(name, base, meta, fetch)}, nil
}

// ListPresent implements [driver.FolderLocation]. A file that has yet to come cannot be
// told from a mistake in its URL, so it must be there.
func (w Web) ListPresent(ctx context.Context, name string) ([]driver.Object, error) {
	return w.List(ctx, name)
}

// ReadAt implements [driver.RangeLocation].
func (Web) ReadAt(ctx context.Context, name string, p []byte, offset int64) (version string, err error) {
	target, err := resolve(name)
	if err != nil {
		return "", err
	}
	return fetcher(target).ReadAt(ctx, p, offset)
}

func resolve(name string) (*url.URL, error) {
	text, found := urlname.Resolve(name)
	if !found {
		return nil, errs.Usage(errs.Errorf("a URL's query and user info are not stored, so give it again%s",
			errs.OfLaunch(": run the first command, or add it to restart, as in file='URL'", " in Config.Params")))
	}
	target, err := url.Parse(text)
	if err != nil || target.Host == "" {
		return nil, errs.Usage(errors.New("it is not a valid URL; write % as %25, and percent-encode the special characters of a password"))
	}
	return target, nil
}

// fetcher follows redirects by itself, as an http.Client would put the URL into its errors,
// and into the Referer header for the next host.
func fetcher(first *url.URL) remote.Fetch {
	return func(ctx context.Context, byteRange string) (http.Header, io.ReadCloser, error) {
		target := first
		for range maxRedirects + 1 {
			response, err := get(ctx, target, byteRange)
			if err != nil {
				return nil, nil, remote.Transient(err)
			}
			if err = check(response, urlname.HasSecret(first.String())); err == nil {
				return response.Header, response.Body, nil
			}
			_ = response.Body.Close() // it may quote the URL
			if response.StatusCode/100 != 3 || response.Header.Get("Location") == "" {
				return nil, nil, err
			}
			if target, err = redirect(target, response.Header.Get("Location")); err != nil {
				return nil, nil, err
			}
		}
		return nil, nil, fmt.Errorf("the server redirects more than %d times; check the URL", maxRedirects)
	}
}

func get(ctx context.Context, target *url.URL, byteRange string) (*http.Response, error) {
	request := &http.Request{Method: http.MethodGet, URL: target, Header: http.Header{"Accept-Encoding": {"identity"}, "User-Agent": {"tranche"}}}
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	if target.User != nil {
		password, _ := target.User.Password()
		request.SetBasicAuth(target.User.Username(), password)
	}
	return Transport.RoundTrip(request.WithContext(ctx))
}

// redirect passes the user info on to the same server only.
func redirect(from *url.URL, location string) (*url.URL, error) {
	to, err := from.Parse(location)
	switch {
	case err != nil || to.Scheme != "https" && to.Scheme != "http":
		return nil, errors.New("the server redirects to what is not a URL of the web")
	case from.Scheme == "https" && to.Scheme == "http":
		return nil, fmt.Errorf("the server redirects to plain HTTP, at %s, where anyone on the way could change the data; to accept that, give the http:// URL", to.Host)
	case to.User == nil && to.Host == from.Host:
		to.User = from.User
	}
	return to, nil
}

// check fails unless the response has the file, or a range of it.
func check(r *http.Response, hasSecret bool) error {
	refusal := errors.New(strings.TrimSpace(fmt.Sprintf("the server answers %d %s", r.StatusCode, http.StatusText(r.StatusCode))))
	switch status := r.StatusCode; {
	case status == http.StatusPartialContent && r.Header.Get("Content-Range") != "":
		return nil
	case status == http.StatusOK && r.ContentLength < 0 && !slices.Contains(r.TransferEncoding, "chunked"):
		return errors.New("the server does not say where it ends, so a part could pass for the whole; download it, check it, and load that file")
	case status == http.StatusOK:
		return nil
	case status == http.StatusRequestedRangeNotSatisfiable:
		return remote.ErrNoSuchRange
	case status == http.StatusNotFound, status == http.StatusGone:
		return errs.Mark(fs.ErrNotExist, fmt.Errorf("%w; check the URL", refusal))
	case remote.IsBusy(status):
		seconds, _ := strconv.ParseUint(r.Header.Get("Retry-After"), 10, 16) // there may be none
		return errs.Retry(refusal, time.Duration(seconds)*time.Second)
	case status/100 == 4 && hasSecret:
		return errs.Errorf("%w; if its signature has expired, %s with a new one", refusal, errs.RunSame)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w; give a signed URL, or one like https://user:password@host/file", refusal)
	}
	return refusal
}
