package sink

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tranche/tranche/internal/jobctx"
)

// A 409 can mean that an item is bad, or that the server is still handling an
// earlier request with the same key. Splitting the second kind would store its
// items again under new keys, so this file tracks when it can occur.

var errKeyInProgress = errors.New("an earlier request with this idempotency key may still be in progress; " +
	"run the job again once the server has finished it, and raise the writer's Timeout if the server is slow")

const (
	// unansweredFor is how long a server may go on handling a request that it did
	// not answer.
	unansweredFor = 10 * time.Minute
	// maxUnanswered is far more than can pile up, since each costs a chunk a retry.
	maxUnanswered = 1 << 16
)

type requestID struct{ url, key string }

// requestLog holds when requests went unanswered.
type requestLog struct {
	mu    sync.Mutex
	times map[requestID]time.Time
}

// unansweredRequests belongs to the process: an HTTP is a value, and is made
// anew for each execution.
var unansweredRequests = requestLog{times: map[requestID]time.Time{}}

func (l *requestLog) add(id requestID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.times, func(_ requestID, at time.Time) bool {
		return time.Since(at) >= unansweredFor || len(l.times) >= maxUnanswered
	})
	l.times[id] = time.Now()
}

func (l *requestLog) remove(id requestID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.times, id)
}

func (l *requestLog) has(id requestID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.times[id]) < unansweredFor
}

// mayBeInProgress reports whether the server may be handling an earlier copy of
// the request: one of this process's that went unanswered, or another's that
// has not timed out yet.
func (h HTTP[T]) mayBeInProgress(ctx context.Context, id requestID) bool {
	return unansweredRequests.has(id) || time.Since(jobctx.From(ctx).EarlierAttempt) < max(h.Timeout, httpTimeout)
}

// send makes a request, and keeps unansweredRequests up to date.
func send(client http.Client, request *http.Request, id requestID) (*http.Response, error) {
	// When a connection breaks, net/http itself repeats a request that has an
	// Idempotency-Key, and only a trace shows it.
	var copies atomic.Int32
	trace := &httptrace.ClientTrace{WroteHeaders: func() { copies.Add(1) }}
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		copies.Add(-1) // that one was answered
		return followIfSafe(next, via)
	}
	response, err := client.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace))) //nolint:gosec // the job itself names the URL
	switch {
	case err != nil:
		if failed, ok := errors.AsType[*net.OpError](err); !ok || failed.Op != "dial" || copies.Load() > 0 {
			unansweredRequests.add(id)
		}
	case response.StatusCode/100 == 2:
		unansweredRequests.remove(id)
	case copies.Load() > 1, response.StatusCode == http.StatusBadGateway, response.StatusCode == http.StatusGatewayTimeout:
		unansweredRequests.add(id)
	}
	return response, err
}
