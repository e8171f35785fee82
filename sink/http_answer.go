package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/wait"
)

// verdictOf turns an answer into a verdict. Its body is given without secrets.
// inProgress says that the server may still be handling the request's key.
func verdictOf(response *http.Response, body string, suspect int, inProgress bool) error {
	code := response.StatusCode
	if code/100 == 2 {
		return nil
	}
	err := fmt.Errorf("%s answered %d %s", response.Request.URL.Host, code, http.StatusText(code))
	switch code {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired:
		return fmt.Errorf("%w; check the credentials", err)
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return fmt.Errorf("%w; check the URL", err)
	}
	if code/100 == 3 {
		return fmt.Errorf("%w, which is not safe to follow; use the URL that it leads to", err)
	}
	if body = strings.TrimSpace(body); body != "" {
		err = fmt.Errorf("%w: %q", err, sqldb.Text(body, 300))
	}
	pause, asksToWait := retryAfter(response.Header)
	if code == http.StatusConflict && inProgress {
		return chunk.RetryAfter(pause, fmt.Errorf("%w; %w", err, errKeyInProgress))
	}
	switch code {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return errs.Reject(err, suspect)
	case http.StatusConflict, http.StatusRequestEntityTooLarge:
		if !asksToWait { // as a server does while it is still handling the same key
			return errs.Reject(err, suspect)
		}
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
	default:
		if code/100 != 5 {
			return err
		}
	}
	return chunk.RetryAfter(pause, err)
}

// pauseBeforeRetry pauses after a transient error, unless that would use up the chunk's time.
func pauseBeforeRetry(ctx context.Context, err error, tries int) bool {
	transient, ok := errors.AsType[*errs.Transient](err)
	if !ok {
		return false
	}
	pause := max(transient.Wait, 100*time.Millisecond<<tries)
	if deadline, bounded := ctx.Deadline(); bounded && time.Until(deadline) < 2*pause {
		return false
	}
	return wait.Sleep(ctx, pause)
}

func retryAfter(header http.Header) (pause time.Duration, given bool) {
	const longest = time.Hour
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longest), true
	}
	at, err := http.ParseTime(text)
	if err != nil {
		return 0, false
	}
	now, err := http.ParseTime(header.Get("Date")) // the server's clock may differ
	if err != nil {
		now = time.Now()
	}
	return min(max(at.Sub(now), 0), longest), true
}

// redact removes from an answer whatever of the request might be a secret, as
// servers are apt to quote it.
func redact(answer string, target *url.URL, header http.Header) string {
	password, _ := target.User.Password()
	secrets := append(strings.Split(target.Path, "/"), password, target.RawQuery)
	for _, values := range target.Query() {
		secrets = append(secrets, values...)
	}
	for _, values := range header {
		secrets = append(secrets, strings.Fields(strings.Join(values, " "))...)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	const shortest = 8 // or ordinary words would go too
	for _, secret := range secrets {
		if len(secret) >= shortest || secret == password && secret != "" {
			answer = strings.ReplaceAll(answer, secret, "…")
		}
	}
	return answer
}
