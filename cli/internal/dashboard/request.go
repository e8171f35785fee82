package dashboard

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
)

const defaultLimit, maxLimit = 50, 500

// query reads a request's parameters, and keeps the first thing wrong with them.
type query struct {
	values url.Values
	err    error
}

// queryOf refuses parameters it does not know: a mistyped filter would
// otherwise pass for one that matches everything.
func queryOf(r *http.Request, known ...string) *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	q := &query{values: values, err: errs.Usage(err)}
	for name, given := range values {
		q.check(slices.Contains(known, name), "there is no parameter %q; this route takes %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		q.check(len(given) == 1, "parameter %q is given more than once", name)
	}
	return q
}

func (q *query) check(ok bool, format string, args ...any) {
	if !ok && q.err == nil {
		q.err = errs.Usage(fmt.Errorf(format, args...))
	}
}

func (q *query) number(name string) int64 {
	text := q.values.Get(name)
	n, err := strconv.ParseInt(text, 10, 64)
	q.check(text == "" || err == nil && n > 0, "%s is a positive whole number, not %q", name, text)
	return n
}

func (q *query) flag(name string) bool {
	text := q.values.Get(name)
	q.check(text == "" || text == "true" || text == "false", "%s is true or false, not %q", name, text)
	return text == "true"
}

func (q *query) limit() int {
	n := q.number("limit")
	q.check(n <= maxLimit, "limit is at most %d", maxLimit)
	return int(cmp.Or(n, defaultLimit))
}

func filterOf(r *http.Request) (report.Filter, error) {
	q := queryOf(r, "job", "status", "instance", "unfinished", "before", "limit")
	f := history.Filter{
		Name: q.values.Get("job"), Status: history.Status(strings.ToUpper(q.values.Get("status"))),
		Instance: q.number("instance"), Unfinished: q.flag("unfinished"), Before: q.number("before"), Limit: q.limit(),
	}
	q.check(f.Status == "" || slices.Contains(report.Statuses(), f.Status), "status is one of %v, not %q", report.Statuses(), f.Status)
	q.check(sqldb.Text(f.Name, 100) == f.Name, "no job can have that name")
	return report.Filter{Filter: f}, q.err
}

// executionID returns the id in the path, unless something is wrong with q.
func executionID(r *http.Request, q *query) (int64, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	q.check(err == nil && id > 0, "an execution is named by its number, not %q", r.PathValue("id"))
	return id, q.err
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, history.ErrNoExecution), errors.Is(err, store.ErrEmpty):
		return http.StatusNotFound
	case errors.Is(err, errs.ErrUsage):
		return http.StatusBadRequest
	case errors.Is(err, errs.ErrRefused), errors.Is(err, errs.ErrRunning), errors.Is(err, errs.ErrComplete):
		return http.StatusConflict
	default:
		return http.StatusServiceUnavailable
	}
}
