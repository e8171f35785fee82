package doris

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// The states of a label that have a meaning of their own. In any other it is running.
const (
	stateVisible   = "VISIBLE"
	stateCommitted = "COMMITTED"
	stateAborted   = "ABORTED"
	stateUnknown   = "UNKNOWN"
)

const (
	maxRedirects = 3
	maxAnswer    = 8 << 20
	queryTimeout = 20 * time.Second
)

// transport follows no redirect, and uses no proxy. It sends a body only once the server has
// asked for it, which a backend does when it holds the label.
var transport = &http.Transport{
	DialContext:           (&net.Dialer{Timeout: sqldb.ConnectTimeout}).DialContext,
	DisableKeepAlives:     true,
	ExpectContinueTimeout: 24 * time.Hour,
	TLSNextProto:          map[string]func(string, *tls.Conn) http.RoundTripper{},
}

// transient marks an error that waiting may cure.
func transient(err error) error { return errs.Mark(errs.ErrUnreachable, err) }

func isTransient(err error) bool { return errors.Is(err, errs.ErrUnreachable) }

// quote makes a server's text fit for a message.
func (a address) quote(text string) string {
	if a.password != "" {
		_, escaped, _ := strings.Cut(url.UserPassword("", a.password).String(), ":")
		for _, secret := range []string{base64.StdEncoding.EncodeToString([]byte(a.user + ":" + a.password)), escaped, url.QueryEscape(a.password), a.password} {
			text = strings.ReplaceAll(text, secret, "xxxxx")
		}
	}
	const longest = 500
	return sqldb.Text(strings.Join(strings.Fields(text), " "), longest)
}

// A request has a body if it is a load.
type request struct {
	method string
	url    *url.URL
	header http.Header
	body   func() *body
}

// do follows redirects, and returns the content of the last answer.
func (a address) do(ctx context.Context, r request) ([]byte, error) {
	for range maxRedirects + 1 {
		response, content, err := a.exchange(ctx, r) //nolint:bodyclose // exchange has
		if err != nil {
			return nil, err
		}
		switch status := response.StatusCode; {
		case status == http.StatusOK:
			return content, nil
		case status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect:
			if r.url, err = a.follow(r.url, response.Header.Get("Location")); err != nil {
				return nil, err
			}
		case status == http.StatusUnauthorized || status == http.StatusForbidden:
			return nil, a.errDenied(response.Status)
		case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
			return nil, transient(fmt.Errorf("%s answers %s", r.url.Host, a.quote(response.Status)))
		default:
			return nil, fmt.Errorf("%s answers %s; check that the URL has the HTTP port of a Doris frontend", r.url.Host, a.quote(response.Status))
		}
	}
	return nil, fmt.Errorf("the server redirects more than %d times; check that the URL has the HTTP port of a Doris frontend", maxRedirects)
}

func (a address) errDenied(reason string) error {
	return fmt.Errorf("user %s is denied (%s); check the password, and that the user may SELECT and LOAD the table", a.user, a.quote(reason))
}

// exchange sends one request. When it returns, nothing reads the body any more.
func (a address) exchange(ctx context.Context, r request) (response *http.Response, content []byte, err error) {
	sent, err := http.NewRequestWithContext(ctx, r.method, r.url.String(), nil)
	if err != nil {
		return nil, nil, err
	}
	sent.Close = true // or the body would follow any answer, to keep the connection
	maps.Copy(sent.Header, r.header)
	sent.SetBasicAuth(a.user, a.password)
	if r.body != nil {
		body := r.body()
		sent.Body, sent.ContentLength = body, body.left
		defer func() { err = cmp.Or(body.end(), err) }()
	}
	if response, err = transport.RoundTrip(sent); err == nil {
		defer response.Body.Close()
		content, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	}
	if err != nil {
		return nil, nil, transient(fmt.Errorf("no answer from %s: %s", r.url.Host, a.quote(err.Error())))
	}
	return response, content, nil
}

// errFrontend marks a question that the frontend has understood, and cannot answer.
var errFrontend = errors.New("refused by the frontend")

// ask puts a question to the frontend.
func ask[T any](ctx context.Context, a address, endpoint *url.URL) (data T, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	content, err := a.do(ctx, request{method: http.MethodGet, url: endpoint})
	if err != nil {
		return data, err
	}
	var answer struct {
		Code *int
		Msg  string
		Data json.RawMessage
	}
	switch err := json.Unmarshal(content, &answer); {
	case err != nil || answer.Code == nil:
	case *answer.Code == http.StatusUnauthorized || *answer.Code == http.StatusForbidden:
		return data, a.errDenied(strings.Trim(string(answer.Data), `"`))
	case *answer.Code != 0:
		return data, errs.Mark(errFrontend, errors.New(a.quote(answer.Msg+": "+strings.Trim(string(answer.Data), `"`))))
	case json.Unmarshal(answer.Data, &data) == nil:
		return data, nil
	}
	return data, a.errNotDoris(content)
}

func (a address) errNotDoris(content []byte) error {
	return transient(fmt.Errorf("%s does not answer as Doris does, but with %q", a.host, sqldb.Text(a.quote(string(content)), 80)))
}

func (a address) state(ctx context.Context, label string) (string, error) {
	endpoint := a.endpoint("get_load_state")
	endpoint.RawQuery = url.Values{"label": {label}}.Encode()
	state, err := ask[string](ctx, a, endpoint)
	if errors.Is(err, errFrontend) { // as while a master is elected
		err = transient(err)
	}
	return state, err
}

// An answer is that to a load. The frontend's own has the status FAILED, and a Msg.
type answer struct {
	Status, Message, Msg, ErrorURL                        string
	NumberTotalRows, NumberLoadedRows, NumberFilteredRows int64
}

// blamesRows reports whether sending the same rows again is of no use.
func (r answer) blamesRows() bool {
	return r.NumberFilteredRows > 0 || r.ErrorURL != "" || strings.Contains(r.Message, "DATA_QUALITY_ERROR")
}

// load sends rows, or with no body none. Doris aborts the load if it outlasts the timeout.
func (a address) load(ctx context.Context, label string, columns []string, timeout time.Duration, body func() *body) (r answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}
	content, err := a.do(ctx, request{method: http.MethodPut, url: a.endpoint(a.table, "_stream_load"), body: body, header: http.Header{
		"Expect": {"100-continue"}, "label": {label}, "timeout": {strconv.Itoa(max(1, int(timeout.Seconds())))},
		"format": {"json"}, "read_json_by_line": {"true"}, "num_as_string": {"true"},
		"columns":     {strings.Join(quoted, ",")}, // so that the others get their defaults
		"strict_mode": {"true"}, "max_filter_ratio": {"0"}, "timezone": {"UTC"}, "group_commit": {"off_mode"},
	}})
	if err == nil && (json.Unmarshal(content, &r) != nil || r.Status == "" && r.Msg == "") {
		err = a.errNotDoris(content)
	}
	return r, err
}

// explain returns why a load has failed, with the start of the backend's log of bad rows.
func (a address) explain(ctx context.Context, r answer) string {
	reason := a.quote(cmp.Or(r.Message, r.Msg, r.Status))
	if r.ErrorURL == "" {
		return reason
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var log []byte
	if place, err := a.follow(a.endpoint(), r.ErrorURL); err == nil {
		log, _ = a.do(ctx, request{method: http.MethodGet, url: place}) // the reason must do without
	}
	if first, _, _ := strings.Cut(string(log), "\n"); first != "" {
		return reason + ". " + a.quote(strings.TrimRight(first, "; "))
	}
	return reason
}
