package remote

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"time"
)

// stallTimeout is how long a server may be silent. It is shorter in tests.
var stallTimeout = 30 * time.Second

// NewTransport returns one whose requests fail if the server falls silent, and whose bodies
// are the bytes as they were sent. With no roots it trusts the system's.
func NewTransport(roots *x509.CertPool) http.RoundTripper {
	// This leaves out HTTP/2, with which a retry would share the connection that has stalled.
	return watchful{&http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		DisableCompression: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: 15 * time.Second, TLSHandshakeTimeout: stallTimeout,
	}}
}

type watchful struct{ http.RoundTripper }

func (w watchful) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	limit := stallTimeout
	watch := watchdog{limit, time.AfterFunc(limit, func() { cancel(fmt.Errorf("the server is silent for %s", limit)) })}
	defer watch.timer.Stop()
	if request = request.WithContext(ctx); request.Body != nil {
		request.Body = sentBody{request.Body, watch}
	}
	response, err := w.RoundTripper.RoundTrip(request)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = receivedBody{response.Body, watch, cancel}
	return response, nil
}

// A watchdog ends a request when its timer fires.
type watchdog struct {
	limit time.Duration
	timer *time.Timer
}

type sentBody struct {
	io.ReadCloser
	watchdog
}

func (b sentBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	return b.ReadCloser.Read(p)
}

// A receivedBody is watched only while it is read, as its reader may wait long for the workers.
type receivedBody struct {
	io.ReadCloser
	watchdog
	cancel context.CancelCauseFunc
}

func (b receivedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	defer b.timer.Stop()
	return b.ReadCloser.Read(p)
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
