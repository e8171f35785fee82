package sink

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
)

// HTTP posts items as JSON Lines, each at least once. What follows depends on
// the answer:
//
//   - 2xx: the items are written.
//   - 408, 425, 429, 5xx or none: they are tried again, no sooner than Retry-After.
//   - 400, 409, 413, 422: one of them is bad. They are sent again in smaller
//     requests to find which, and that one is rejected.
//   - 409 while an earlier request with the same key may still be in progress, as
//     after a timeout: the request is tried again whole, under that key.
//   - Anything else, such as 401, 403 or 404: the job fails.
//
// Only a 307 or 308 redirect to the same scheme and host is followed.
type HTTP[T any] struct {
	// URL is where to post. Errors show only its host. Required.
	URL string
	// Header is added to each request.
	Header http.Header

	// KeyHeader is the header for the request's idempotency key. The default is
	// Idempotency-Key. A request of one item has that item's key, and a request
	// of several has a hash of theirs.
	KeyHeader string
	// KeyField, if set, adds each item's key to its JSON object under this name.
	// Items can be grouped differently when they are sent again, so a receiver
	// that must drop every repeat needs this, or MaxItems of 1.
	KeyField string
	// Key returns an item's key. The default is that of [chunk.Batch].
	Key func(item T) string

	// MaxItems is the most items in a request. By default a request ends with
	// the chunk, or once it has 4 MiB.
	MaxItems int
	// Timeout bounds each request. The default is 30 seconds.
	Timeout time.Duration
	// Client sends the requests. The default is [http.DefaultClient].
	Client *http.Client
}

const (
	httpTimeout     = 30 * time.Second
	httpRequestSize = 4 << 20
	httpAnswerSize  = 64 << 10
	httpRetries     = 3
	// httpPolls is how often a key in progress is asked about in one attempt: for
	// some 25 seconds.
	httpPolls = 8
)

// External implements [chunk.External].
func (HTTP[T]) External() {}

var headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// Check implements [chunk.Checker]. It sends nothing.
func (h HTTP[T]) Check(context.Context, *chunk.Control) error {
	_, err := h.validate()
	return errs.Usage(err)
}

func (h HTTP[T]) validate() (*url.URL, error) {
	target, err := url.Parse(h.URL)
	switch {
	case err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https":
		return nil, errors.New("sink.HTTP: the URL must be like https://host/path")
	case h.MaxItems < 0 || h.Timeout < 0:
		return nil, errors.New("sink.HTTP: MaxItems and Timeout may not be negative")
	case h.KeyHeader != "" && !headerName.MatchString(h.KeyHeader):
		return nil, fmt.Errorf("sink.HTTP: the KeyHeader %q is not a header's name", h.KeyHeader)
	}
	for name, values := range h.Header {
		if !headerName.MatchString(name) || !fitsHeader(strings.Join(values, "")) {
			return nil, fmt.Errorf("sink.HTTP: the header %q has a character, such as a line end, that cannot be sent", name)
		}
	}
	return target, nil
}

func fitsHeader(value string) bool {
	return !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
}

// Write implements [chunk.Writer].
func (h HTTP[T]) Write(ctx context.Context, batch *chunk.Batch[T]) error {
	target, err := h.validate()
	if err != nil {
		return err
	}
	lines, keys := make([][]byte, len(batch.Items)), make([]string, len(batch.Items))
	for i := range batch.Items {
		if lines[i], keys[i], err = h.encode(batch, i); err != nil {
			return chunk.RejectItem(i, err)
		}
	}
	first, size := 0, 0
	for i, line := range lines {
		size += len(line)
		if i < len(lines)-1 && size < httpRequestSize && i+1-first != h.MaxItems {
			continue
		}
		suspect := errs.NoItem
		if i == first {
			suspect = i
		}
		body, key := bytes.Join(lines[first:i+1], nil), requestKey(keys[first:i+1])
		err := h.post(ctx, target, body, key, suspect)
		for tries := 0; tries < retriesInPlace(err, first > 0) && pauseBeforeRetry(ctx, err, tries); tries++ {
			err = h.post(ctx, target, body, key, suspect)
		}
		if err != nil {
			h.noteFailure(ctx, batch, first, i+1, err)
			return err
		}
		first, size = i+1, 0
	}
	return nil
}

// noteFailure says what need not be sent again after the request for items [from, to) has failed.
func (h HTTP[T]) noteFailure(ctx context.Context, batch *chunk.Batch[T], from, to int, err error) {
	if writer := jobctx.From(ctx).StepWriter; writer != reflect.TypeOf(h) && writer != reflect.TypeOf(&h) {
		return
	}
	batch.Settled = from
	if rejection, ok := errors.AsType[*errs.Rejection](err); ok {
		if rejection.Before = to; to-from == 1 {
			batch.Settled = to
		}
	}
}

// retriesInPlace is how often a request is retried before its chunk is.
func retriesInPlace(err error, afterOthers bool) int {
	switch {
	case errors.Is(err, errKeyInProgress):
		return httpPolls
	case afterOthers:
		// Retrying the chunk may repeat the earlier requests, and under a rate
		// limit would use up its retries.
		return httpRetries
	}
	return 0
}

func (h HTTP[T]) encode(batch *chunk.Batch[T], i int) (line []byte, key string, err error) {
	if h.Key == nil {
		key = batch.Key(i)
	} else if key = h.Key(batch.Items[i]); key == "" || !fitsHeader(key) {
		return nil, "", fmt.Errorf("the idempotency key %q is empty or has control characters", key)
	}
	if line, err = appendJSONLine(nil, &batch.Items[i]); err != nil || h.KeyField == "" {
		return line, key, err
	}
	if line[0] != '{' {
		return nil, "", errors.New("the item is not a JSON object, so KeyField cannot be added to it")
	}
	keyed, err := json.Marshal(map[string]string{h.KeyField: key})
	if err != nil || line[1] == '}' {
		return append(keyed, '\n'), key, err
	}
	keyed[len(keyed)-1] = ','
	return append(keyed, line[1:]...), key, nil
}

func requestKey(keys []string) string {
	if len(keys) == 1 {
		return keys[0]
	}
	sum := sha256.Sum256([]byte(strings.Join(keys, "\n")))
	return hex.EncodeToString(sum[:16])
}

func (h HTTP[T]) post(ctx context.Context, target *url.URL, body []byte, key string, suspect int) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(h.Timeout, httpTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("sink.HTTP: the URL is not valid")
	}
	request.Header.Set("Content-Type", "application/x-ndjson")
	for name, values := range h.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	request.Header.Set(cmp.Or(h.KeyHeader, "Idempotency-Key"), key)

	id := requestID{h.URL, key}
	response, err := send(*cmp.Or(h.Client, http.DefaultClient), request, id)
	if err != nil {
		return unanswered(target, err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, httpAnswerSize))
	return verdictOf(response, redact(string(answer), target, h.Header), suspect, h.mayBeInProgress(ctx, id))
}

// followIfSafe refuses the redirects that drop the body, and those that would
// show the headers to another host.
func followIfSafe(next *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if first := via[0].URL; next.Method != http.MethodPost || next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

func unanswered(target *url.URL, err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	err = fmt.Errorf("no answer from %s: %w", target.Host, err)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	return chunk.Retry(err)
}
