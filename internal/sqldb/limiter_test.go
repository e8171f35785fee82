package sqldb

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestABulkWriteWaitsForASlotButNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		acquire := func(limiter BulkLimiter) (done func(), waited time.Duration) {
			began := time.Now()
			return limiter.Acquire(t.Context()), time.Since(began)
		}
		limiter := make(BulkLimiter, 1)
		first, waited := acquire(limiter)
		assert.Zero(t, waited)
		time.AfterFunc(time.Millisecond, first)
		second, waited := acquire(limiter)
		assert.Equal(t, time.Millisecond, waited)
		third, waited := acquire(limiter)
		assert.Equal(t, bulkWait, waited)

		third()
		assert.Len(t, limiter, 1, "whoever went on without a slot has none to give back")
		second()
		assert.Empty(t, limiter)
		_, waited = acquire(nil)
		assert.Zero(t, waited)
	})
}
