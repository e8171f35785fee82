package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/wait"
)

const (
	// maxAttempts is how many may fail in a row, with no byte gained.
	maxAttempts = 6
	maxPause    = 30 * time.Second
)

// firstPause comes before the third attempt, and doubles. It is shorter in tests.
var firstPause = 500 * time.Millisecond

// Retry calls attempt until it fails with no mark of errs.Retry, or too often.
func Retry(ctx context.Context, attempt func() error) error {
	var failed failures
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if err = failed.pause(ctx, err); err != nil {
			return err
		}
	}
}

// failures counts those in a row.
type failures int

// pause waits for the next attempt, or returns why there is none.
func (f *failures) pause(ctx context.Context, cause error) error {
	transient, mayPass := errors.AsType[*errs.Transient](cause)
	switch *f++; {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !mayPass:
		return cause
	case *f >= maxAttempts: // not wrapped, or the engine would take the mark for its own
		return errs.Mark(driver.ErrUnreachable, errs.Errorf("%s, after %d attempts; %s when the server is back", errs.TextOf(cause), maxAttempts, errs.RunSame))
	}
	pause := transient.Wait
	if *f > 1 {
		pause = max(pause, firstPause<<(*f-2))
	}
	wait.Sleep(ctx, min(pause, maxPause))
	return context.Cause(ctx)
}

// Transient marks a failure of the network as one that may pass, unless it cannot. Only its
// text is kept, and that without the URL: an early end must not pass for the end of a file.
func Transient(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	lookup, _ := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case err == nil:
		return nil
	case untrusted:
		return fmt.Errorf("%w; to trust a private authority, name its certificate in SSL_CERT_FILE", err)
	case notTLS, errors.Is(err, http.ErrSchemeMismatch), lookup != nil && lookup.IsNotFound:
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errs.Retry(errors.New("the connection ends early"), 0)
	}
	return errs.Retry(errors.New(err.Error()), 0)
}

// IsBusy reports whether an HTTP status asks for another attempt.
func IsBusy(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented
}
