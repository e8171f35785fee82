package source_test

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/source"
)

var errBusy = errors.New("busy")

// A flaky reader gives each of its readings in turn, and asks for a retry after all but the last.
type flaky struct {
	readings [][]int
	after    []string
}

func (f *flaky) emit(ctx context.Context, emit func(int) error) error {
	reading := f.readings[0]
	err := chunk.Value[int]("set at each reading").Set(ctx, 1)
	for _, n := range reading {
		err = cmp.Or(err, emit(n))
	}
	if f.readings = f.readings[1:]; err == nil && len(f.readings) > 0 {
		return chunk.Retry(errBusy)
	}
	return err
}

func (f *flaky) Read(ctx context.Context, feed *chunk.Feed[int]) error { return f.emit(ctx, feed.Item) }

// flakyWithHeader has a header for every record but the first.
type flakyWithHeader struct{ *flaky }

func (f flakyWithHeader) Read(ctx context.Context, feed *chunk.Feed[int]) error {
	return f.emit(ctx, func(n int) error { return cmp.Or(feed.Item(n), feed.Header(chunk.Header{Bytes: []byte("n")})) })
}

type flakyByKey struct{ *flaky }

func (f flakyByKey) ReadRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[int]) error {
	f.after = append(f.after, string(keys.After))
	return f.emit(ctx, func(n int) error { return feed.Keyed([]byte{'0' + byte(n)}, n) })
}

type flakyPartition struct{ *flaky }

func (flakyPartition) Partitions(context.Context) ([]string, error) { return []string{"all"}, nil }

func (f flakyPartition) ReadPartition(_ context.Context, _ string, feed *chunk.Feed[int]) error {
	for _, n := range f.readings[0] {
		if err := feed.Item(n); err != nil {
			return err
		}
	}
	if f.readings = f.readings[1:]; len(f.readings) > 0 {
		return chunk.Retry(errBusy)
	}
	return nil
}

func TestAReaderThatAsksIsCalledAgain(t *testing.T) {
	t.Parallel()
	growing := func() *flaky { return &flaky{readings: [][]int{{}, {1, 2}, {1}, {1, 2, 3}, {1, 2, 3, 4}}} }
	keyed := flakyByKey{&flaky{readings: [][]int{{1, 2}, {}, {3}, {4}}}}
	for name, reader := range map[string]chunk.Reader[int]{
		"Read": growing(), "Func": source.Func[int](growing().emit), "ReadRange": keyed, "Header": flakyWithHeader{growing()},
		"ReadPartition": flakyPartition{&flaky{readings: [][]int{{1, 2}, {1, 2, 3, 4}}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := enginetest.New(t, testbed.SQLite(t))
			_, err := rig.Run(enginetest.Job(enginetest.Step{Reader: reader, ChunkSize: 1}), manager.Tuning{RetryLimit: 2, WorkersRead: true})
			require.NoError(t, err)
			rig.RequireExact(4)
			if name == "ReadRange" {
				assert.Equal(t, []string{"", "2", "2", "3"}, keyed.after)
			}
		})
	}
}

type busyChecker struct{ enginetest.Writer }

func (busyChecker) Check(context.Context, *chunk.Control) error { return chunk.Retry(errBusy) }

func TestAReaderThatCannotGoOnSaysWhy(t *testing.T) {
	t.Parallel()
	rig := enginetest.New(t, testbed.SQLite(t))
	returning := func(err error) source.Func[int] { return func(context.Context, func(int) error) error { return err } }
	for want, step := range map[string]enginetest.Step{
		"busy (the reader's attempt 2, the last": {Reader: returning(chunk.Retry(errBusy))},
		"busy; a reader that has returned":       {Reader: returning(chunk.Reject(errBusy))},
		"have Process reject or filter it":       {Reader: returning(chunk.ErrFilter)},
		"its first 2 records were not the same":  {Reader: &flaky{readings: [][]int{{1, 2}, {1, 3, 4}}}},
		"its first 3 records were not the same":  {Reader: &flaky{readings: [][]int{{1, 2, 3}, {1, 2}}}},
		"busy":                                   {Reader: &flaky{readings: [][]int{{1}, {1}}}, Writer: busyChecker{}},
	} {
		_, err := rig.Run(enginetest.Job(step), manager.Tuning{RetryLimit: 1})
		require.ErrorContains(t, err, want)
	}
	assert.NotContains(t, rig.Written(), 4)
}

func TestAReadersPauseIsNoStall(t *testing.T) {
	t.Parallel()
	rig, calls := enginetest.New(t, testbed.SQLite(t)), 0
	const stall = time.Second
	var due time.Time
	_, err := rig.Run(enginetest.Job(enginetest.Step{Reader: source.Pages[int]{Fetch: func(context.Context, string) ([]int, string, error) {
		if calls++; calls == 1 {
			due = time.Now().Add(stall * 5 / 4)
			return nil, "", chunk.RetryAfter(time.Until(due), errBusy)
		}
		assert.False(t, time.Now().Before(due))
		return nil, "", nil
	}}}), manager.Tuning{StallTimeout: stall})
	require.NoError(t, err)
}
