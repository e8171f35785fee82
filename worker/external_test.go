package worker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
)

// A service notes what it is sent. It never takes 3 or 6, and is busy the first time that it sees busyAt.
type service struct {
	sends  recorder[string]
	busyAt int
}

func (s *service) note(numbers ...int) {
	s.sends.add(strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ","))
}

func (s *service) verdict(i, n int) error {
	switch n {
	case s.busyAt:
		s.busyAt = 0
		return chunk.Retry(errBusy)
	case 3, 6:
		return chunk.RejectItem(i, fmt.Errorf("no %d", n))
	}
	return nil
}

// oneByOne stops at the first error, with so many more items settled than come before it.
func (s *service) oneByOne(more int) sink.Call[int] {
	return func(_ context.Context, batch *chunk.Batch[int]) error {
		for i, n := range batch.Items {
			s.note(n)
			if err := s.verdict(i, n); err != nil {
				batch.Settled = max(0, i+more)
				return err
			}
		}
		return nil
	}
}

// inBulk has a verdict for each item.
func (s *service) inBulk(settles bool) sink.Call[int] {
	return func(_ context.Context, batch *chunk.Batch[int]) (err error) {
		s.note(batch.Items...)
		for i, n := range slices.Backward(batch.Items) {
			err = errors.Join(err, s.verdict(i, n))
		}
		if settles {
			batch.Settled = len(batch.Items)
		}
		return err
	}
}

// overHTTP takes a request whole or not at all.
func (s *service) overHTTP(t *testing.T, maxItems int) sink.HTTP[int] {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.sends.add(strings.Join(strings.Fields(string(body)), ","))
		if strings.ContainsAny(string(body), "36") {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
	}))
	t.Cleanup(server.Close)
	return sink.HTTP[int]{URL: server.URL, MaxItems: maxItems}
}

func TestWhatAnExternalWriterIsSentAgain(t *testing.T) {
	r := newRig(t)
	s := new(service)
	twice := func(_ context.Context, n int) ([]int, error) { return []int{n, -n}, nil }
	single := s.overHTTP(t, 1)
	for name, c := range map[string]struct {
		step   step
		busyAt int
		want   string
	}{
		"RejectItem alone settles nothing": {step{Writer: s.oneByOne(-9)}, 0, "1 2 3 1 2 3 4 5 6 4 5 6 7 8"},
		"those before are settled":         {step{Writer: s.oneByOne(0)}, 0, "1 2 3 3 4 5 6 6 7 8"},
		"the bad one is settled too":       {step{Writer: s.oneByOne(1)}, 0, "1 2 3 4 5 6 7 8"},
		"a retry goes on":                  {step{Writer: s.oneByOne(0)}, 5, "1 2 3 3 4 5 5 6 6 7 8"},
		"a retry repeats only its piece":   {step{Writer: s.oneByOne(-9)}, 8, "1 2 3 1 2 3 4 5 6 4 5 6 7 8 7 8"},
		"joined suspects":                  {step{Writer: s.inBulk(false)}, 0, "1,2,3,4,5,6,7,8 1,2 3 4,5 6 7,8"},
		"joined and settled":               {step{Writer: s.inBulk(true)}, 0, "1,2,3,4,5,6,7,8"},
		"a failure that names no item":     {step{Writer: s.inBulk(true)}, 1, "1,2,3,4,5,6,7,8 1,2,3,4,5,6,7,8"},
		"a record's items go together":     {step{Writer: s.oneByOne(1), Expand: twice}, 0, "1 -1 2 -2 3 4 -4 5 -5 6 7 -7 8 -8"},
		"a retry within a record":          {step{Writer: s.oneByOne(0), Expand: twice}, -8, "1 -1 2 -2 3 3 4 -4 5 -5 6 6 7 -7 8 -8 7 -7 8 -8"},
		"HTTP, singly":                     {step{Writer: single}, 0, "1 2 3 4 5 6 7 8"},
		"HTTP, in pairs":                   {step{Writer: new(s.overHTTP(t, 2))}, 0, "1,2 3,4 3 4 5,6 5 6 7,8"},
		"HTTP behind a Map":                {step{Writer: sink.Map(func(n int) (int, error) { return n, nil }, single)}, 0, "1 2 3 4 5 6 7 8"},
		"HTTP behind a Route":              {step{Writer: sink.Route(func(n int) int { return n / 5 }, map[int]chunk.Writer[int]{0: single, 1: single})}, 0, "1 2 3 4 5 6 7 8"},
		"HTTP inside another writer":       {step{Writer: sink.Call[int](single.Write)}, 0, "1 2 3 1 2 3 4 5 6 4 5 6 7 8"},
	} {
		*s = service{busyAt: c.busyAt}
		c.step.Reader, c.step.SkipLimit = enginetest.Numbers(8), "2"
		job := enginetest.Job(c.step)
		job.Name = fmt.Sprintf("job%x", name)
		result, err := r.Run(job, tuning{})
		require.NoError(t, err, name)
		assert.Equal(t, c.want, strings.Join(s.sends.all(), " "), name)
		assert.Equal(t, []int64{6, 2}, []int64{result.Written, result.Rejected}, name)
		assert.Equal(t, []reject{{3, "write", "3"}, {6, "write", "6"}}, rejects(t, r), name)
		testbed.Exec(t, r.DB, `DELETE FROM tranche_reject`)
	}
}

func TestAWriterIsNotTakenAtAWordThatCouldLoseAnItem(t *testing.T) {
	r := newRig(t)
	for name, c := range map[string]struct {
		settled int
		err     error
		filter  int
		want    string
	}{
		"no item is named":          {3, chunk.Reject(errUnwelcome), 0, "1,2,3 1 2,3"},
		"another cause is joined":   {3, errors.Join(chunk.RejectItem(0, errUnwelcome), errBusy), 0, "1,2,3 1 2,3"},
		"the item is out of range":  {3, chunk.RejectItem(3, errUnwelcome), 0, "1,2,3 1 2,3"},
		"the item is to be retried": {3, chunk.RejectItem(1, chunk.Retry(errBusy)), 0, "1,2,3 2,3"},
		"other records are kept":    {2, chunk.Retry(errBusy), 1, "2,3 1,2,3"},
	} {
		var s service
		job := enginetest.Job(step{
			Reader: enginetest.Numbers(3),
			Process: func(_ context.Context, n int) (int, error) {
				if n == c.filter && len(s.sends.all()) == 0 {
					return 0, chunk.ErrFilter
				}
				return n, nil
			},
			Writer: sink.Call[int](func(_ context.Context, batch *chunk.Batch[int]) error {
				if s.note(batch.Items...); len(s.sends.all()) > 1 {
					return nil
				}
				batch.Settled = c.settled - c.filter
				return c.err
			}),
		})
		job.Name = fmt.Sprintf("job%x", name)
		result, err := r.Run(job, tuning{})
		require.NoError(t, err, name)
		assert.Equal(t, c.want, strings.Join(s.sends.all(), " "), name)
		assert.EqualValues(t, 3, result.Written, name)
	}

	_, err := r.Run(enginetest.Job(step{Reader: enginetest.Numbers(3), Writer: new(service).oneByOne(2)}), tuning{})
	require.ErrorContains(t, err, "set Settled to 4 in a batch of 3 items")

	late := sink.Call[int](func(ctx context.Context, batch *chunk.Batch[int]) error {
		batch.Settled = 1
		return chunk.RejectItem(0, hang(ctx))
	})
	_, err = r.Run(enginetest.Job(step{Reader: enginetest.Numbers(1), Writer: late, SkipLimit: "1"}), tuning{ChunkTimeout: shortTimeout, RetryLimit: -1})
	require.ErrorContains(t, err, "not finished within the chunk timeout")
}
