package worker

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/semaphore"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/worker/internal/attempt"
)

// loneTask returns a task in the only slot of a worker that has no servers.
func loneTask(t *testing.T, pausedBytes int64) *task {
	w := &Worker{stopping: t.Context(), slots: semaphore.NewWeighted(1), pausedBytes: semaphore.NewWeighted(pausedBytes)}
	s := &step{spec: ledger.StepSpec{RetryLimit: 1}, log: slog.New(slog.DiscardHandler)}
	s.epoch, s.end = context.WithCancel(t.Context())
	held := &slot{pool: w.slots}
	require.True(t, held.acquire(t.Context()))
	return newTask(w, s, []*delivery{{}}, []attempt.Chunk{{}}, held)
}

func TestRetryAfterIsHonouredUpToAnHour(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{15 * time.Minute: 15 * time.Minute, time.Hour: time.Hour, 48 * time.Hour: time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			require.True(t, loneTask(t, maxPausedBytes).handleError(t.Context(), chunk.RetryAfter(asked, errors.New("busy"))))
			assert.Equal(t, want, time.Since(began).Truncate(time.Second))
		})
	}
}

func TestAPauseKeepsItsSlotOnlyWhenTooManyChunksWait(t *testing.T) {
	for room, freed := range map[int64]bool{taskBytes: true, taskBytes - 1: false} {
		synctest.Test(t, func(t *testing.T) {
			task, ended := loneTask(t, room), make(chan error)
			go func() { ended <- task.pause(time.Minute) }()
			synctest.Wait()
			require.Equal(t, freed, task.slots.TryAcquire(1))
			if freed {
				task.slots.Release(1)
			}
			require.NoError(t, <-ended)
			assert.False(t, task.slots.TryAcquire(1), "it has its slot again")
			assert.True(t, task.pausedBytes.TryAcquire(room))
		})
	}
}
