package source_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/tranchetest"
)

// A pagedService takes only the cursors of its own generation.
type pagedService struct {
	pages      [][]int
	generation int
	fetched    []int
}

func (s *pagedService) fetch(_ context.Context, cursor string) ([]int, string, error) {
	page, generation := 0, s.generation
	if _, _ = fmt.Sscan(cursor, &page, &generation); generation != s.generation {
		return nil, "", source.ErrCursorExpired
	}
	if s.fetched = append(s.fetched, page); page >= len(s.pages)-1 {
		return slices.Concat(s.pages[min(page, len(s.pages)):]...), "", nil
	}
	return s.pages[page], fmt.Sprint(page+1, generation), nil
}

func readPages(reader source.Pages[int], between chunk.Range) (keys [][]byte, items []int, err error) {
	err = reader.ReadRange(context.Background(), between, &chunk.Feed[int]{Keyed: func(key []byte, n int) error {
		keys, items = append(keys, bytes.Clone(key)), append(items, n)
		return nil
	}})
	return keys, items, err
}

func drawPages(t *rapid.T, items []int) (pages [][]int) {
	for _, size := range rapid.SliceOfN(rapid.IntRange(0, 4), 0, 8).Draw(t, "sizes") {
		size = min(size, len(items))
		pages, items = append(pages, items[:size]), items[size:]
	}
	return append(pages, items)
}

func TestPagesGiveExactlyWhatIsBetweenTwoKeysOrFail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
		service := &pagedService{pages: drawPages(t, all)}
		reader := source.Pages[int]{Fetch: service.fetch}
		keys, items, err := readPages(reader, chunk.Range{})
		require.NoError(t, err)
		require.Equal(t, all, items)
		keys = slices.Concat([][]byte{nil}, keys, [][]byte{nil})
		from := rapid.IntRange(0, len(all)).Draw(t, "from")
		to := rapid.IntRange(min(from+1, len(all)), len(all)).Draw(t, "to")
		between := chunk.Range{After: keys[from], Before: keys[to+1]}

		service.fetched = nil
		_, items, err = readPages(reader, between)
		require.NoError(t, err)
		require.True(t, slices.Equal(all[from:to], items), items)
		for _, page := range service.fetched {
			wanted := func(n int) bool { return n >= from && n < to }
			require.True(t, len(service.pages[page]) == 0 || slices.ContainsFunc(service.pages[page], wanted), "page %d is committed", page)
		}

		service.pages, service.generation = drawPages(t, all), 1
		_, items, err = readPages(reader, between)
		require.NoError(t, err, "the cursors have expired, and the pages are cut otherwise")
		require.True(t, slices.Equal(all[from:to], items), items)

		changed := rapid.SliceOfNDistinct(rapid.IntRange(0, 11), 0, 12, rapid.ID).Draw(t, "changed")
		same := rapid.IntRange(0, len(all)).Draw(t, "same")
		changed = slices.Concat(all[:same], slices.DeleteFunc(changed, func(n int) bool { return n < same }))
		service.pages = drawPages(t, changed)
		if _, items, err = readPages(reader, between); err != nil {
			require.ErrorContains(t, err, "are not those that it gave before")
		} else if between.Before != nil {
			require.Equal(t, all[:to], changed[:to])
			require.Equal(t, all[from:to], items)
		} else if len(items) > 0 {
			require.Equal(t, changed, slices.Concat(all[:from], items))
		}
	})
}

func TestPagesFetchOnlyWhatARestartNeeds(t *testing.T) {
	t.Parallel()
	rig := enginetest.New(t, testbed.SQLite(t))
	service := &pagedService{pages: [][]int{{1, 2}, {3, -4, 5}, {}, {6, 7}, {8, 9}}}
	reader := source.Pages[int]{Fetch: service.fetch, ID: func(n int) string { return strconv.Itoa(max(n, -n)) }}
	run := func() error {
		service.fetched = nil
		_, err := rig.Run(enginetest.Job(enginetest.Step{Reader: reader, ChunkSize: 1, Process: func(ctx context.Context, n int) (int, error) {
			if n > 0 {
				return n, nil
			}
			enginetest.Await(t, "all others are written", func() bool { return len(rig.Written()) == 8 })
			return 0, errors.New("negative")
		}}), manager.Tuning{Rate: 1e6}) // under a rate, the chunk that waits shares no transaction
		return err
	}
	require.ErrorContains(t, run(), "record 4: negative")

	for _, page := range [][]int{{4, 3, 5}, {3, 5}, {3, 10, 5}, {3, 4, 10, 5}} {
		service.pages[1] = page
		err := run()
		require.ErrorIs(t, err, manager.ErrRefused)
		require.ErrorContains(t, err, "are not those that it gave before (by their IDs)")
	}
	service.pages[1] = []int{3, 4, 5}
	require.NoError(t, run())
	assert.Equal(t, []int{1}, service.fetched)
	rig.RequireExact(9)
}

func TestPagesThatGoRoundFail(t *testing.T) {
	for _, backTo := range []int{1, 2, 3, 4, 5} {
		reader := source.Pages[int]{Fetch: func(_ context.Context, cursor string) ([]int, string, error) {
			page, _ := strconv.Atoi(cursor)
			if page == 5 {
				return []int{page}, strconv.Itoa(backTo), nil
			}
			return []int{page}, strconv.Itoa(page + 1), nil
		}}
		keys, items, err := readPages(reader, chunk.Range{})
		require.ErrorContains(t, err, "the page after item 5 gives a cursor that was used before")
		require.Equal(t, []int{0, 1, 2, 3, 4}, items)
		_, items, err = readPages(reader, chunk.Range{After: keys[4]})
		require.ErrorContains(t, err, "used before")
		if backTo == 2 { // too far back for the key
			assert.ErrorContains(t, err, "items after number 5 may have been read twice")
		} else {
			assert.Empty(t, items, "on a restart")
		}
	}
}

func TestPagesThatHaveGoneRoundAreCheckedFromTheFirst(t *testing.T) {
	t.Parallel()
	run := func(rig *enginetest.Rig, afterEighth string, failAt int) error {
		_, err := rig.Run(enginetest.Job(enginetest.Step{Reader: source.Pages[int]{Fetch: func(_ context.Context, cursor string) ([]int, string, error) {
			switch page, _ := strconv.Atoi(cmp.Or(cursor, "1")); page {
			case failAt:
				return nil, "", errBusy
			case 8:
				return []int{page}, afterEighth, nil
			default:
				return []int{page}, strconv.Itoa(page + 1), nil
			}
		}}}), manager.Tuning{})
		return err
	}
	rig := enginetest.New(t, testbed.SQLite(t))
	for range 3 {
		require.ErrorContains(t, run(rig, "3", 0), "the page after item 7 gives a cursor that was used before")
	}
	require.NoError(t, run(rig, "", 0))
	rig.RequireExact(8)

	rig = enginetest.New(t, testbed.SQLite(t))
	require.ErrorContains(t, run(rig, "3", 8), "busy")
	require.ErrorContains(t, run(rig, "3", 0), "may have been read twice")
	require.ErrorIs(t, run(rig, "", 0), manager.ErrRefused)
}

func TestPagesRetryOnlyThePageThatFailsAndWithinBounds(t *testing.T) {
	t.Parallel()
	var cursors []string
	service := &pagedService{pages: [][]int{{1}, {2}, {3}}}
	keys, items, err := readPages(source.Pages[int]{Timeout: 200 * time.Millisecond, Fetch: func(ctx context.Context, cursor string) ([]int, string, error) {
		switch cursors = append(cursors, cursor); len(cursors) {
		case 2:
			return []int{9}, "", chunk.Retry(errBusy)
		case 4:
			<-ctx.Done()
			return nil, "", nil
		case 5:
			service.generation++
		}
		return service.fetch(ctx, cursor)
	}}, chunk.Range{})
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2, 3}, items)
	assert.Equal(t, []string{"", "1 0", "1 0", "2 0", "2 0", "", "1 1", "2 1"}, cursors)

	failing := func(err error) source.Pages[int] {
		return source.Pages[int]{Fetch: func(context.Context, string) ([]int, string, error) { return nil, "", err }}
	}
	for want, reader := range map[string]source.Pages[int]{
		"after item 1: busy; if that is because the cursor": failing(errBusy),
		"that happened again with no new item":              failing(source.ErrCursorExpired),
		"its Fetch function is required":                    {},
	} {
		_, _, err = readPages(reader, chunk.Range{After: keys[0]})
		assert.ErrorContains(t, err, want)
	}

	_, err = enginetest.New(t, testbed.SQLite(t)).Run(enginetest.Job(enginetest.Step{Reader: failing(chunk.Retry(errBusy))}), manager.Tuning{RetryLimit: -1})
	require.ErrorContains(t, err, "busy (the reader's attempt 1, the last")
	assert.NotErrorIs(t, err, manager.ErrRefused)
}

func TestPagesSurviveCrashes(t *testing.T) {
	t.Parallel()
	type row struct{ N int }
	tranchetest.Crash(t, tranchetest.Config{Job: tranche.Job{Name: "pages", Steps: func(tranche.Params) ([]tranche.Step, error) {
		service := &pagedService{pages: [][]int{{1, 2, 3}, {}, {4, 5, 6, 7, 8}, {9}, {10, 11, 12}, {}}}
		return []tranche.Step{tranche.ChunkStep[int, row]{
			Name: "copy", Reader: source.Pages[int]{Fetch: service.fetch}, Writer: sink.Table[row]{Name: "copied"},
			Process: func(_ context.Context, n int) (row, error) { return row{n}, nil },
		}}, nil
	}}})
}
