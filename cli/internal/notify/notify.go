// Package notify posts a run's result to a URL. The URL is a secret, and so is its
// host, which may be all that tells one account from another: no error has either.
package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Timeout is how long a caller should give [Post].
const Timeout = 10 * time.Second

const (
	maxAttempts = 3
	firstPause  = 250 * time.Millisecond
)

// Message is one notification.
type Message[T any] struct {
	// ID is the same on every attempt, so that a receiver can drop a repeat.
	ID       string
	ExitCode int
	Body     T
}

// ValidURL reports whether a message can be posted there.
func ValidURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// Post sends the message as JSON. It tries again if the connection fails or the server
// is unable, but not if the server is only slow, as it probably has the message.
func Post[T any](ctx context.Context, address string, m Message[T]) error {
	body, err := json.Marshal(m.Body)
	if err != nil {
		return err
	}
	// A redirect would turn the POST into a GET, and its answer would pass for success.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = firstPause, 4
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
		if err != nil {
			return struct{}{}, backoff.Permanent(errors.New("it is not a URL"))
		}
		request.Close = true
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Idempotency-Key", m.ID)
		request.Header.Set("Tranche-Exit-Code", strconv.Itoa(m.ExitCode))
		return struct{}{}, send(client, request)
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(maxAttempts))
	if err != nil && ctx.Err() != nil {
		return errors.New("the server did not answer in time")
	}
	return err
}

func send(client *http.Client, request *http.Request) error {
	response, err := client.Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	defer response.Body.Close()
	code := response.StatusCode
	if code/100 == 2 {
		return nil
	}
	// The server's own words may quote the URL.
	err = fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	if code/100 == 5 || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests {
		return err
	}
	return backoff.Permanent(err)
}

// withoutAddress says what went wrong in words of its own, as those of net name the host.
func withoutAddress(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host's name cannot be resolved")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return backoff.Permanent(errors.New("the server's certificate is not trusted for that host"))
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return backoff.Permanent(errors.New("the server speaks http, not https"))
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return errors.New("the connection failed")
}
