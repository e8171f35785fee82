package location

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/internal/location/driver"
)

// This file overlaps the requests for many objects, whose time is mostly the wait for an answer.

const requestsAtOnce = 16

// How many of each object's bytes [InTurn] may fetch ahead.
const (
	ToSample = driver.BlockSize
	ToRead   = 16 * driver.BlockSize
)

// InTurn yields the objects' indexes in order, and meanwhile fetches the starts of the next few.
func InTurn(ctx context.Context, objects []Object, size int64) iter.Seq[int] {
	return func(yield func(int) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var fetching [requestsAtOnce]sync.WaitGroup
		defer func() {
			cancel()
			for i := range fetching {
				fetching[i].Wait()
			}
		}()
		next := 1
		for i := range objects {
			for ; next < min(i+requestsAtOnce, len(objects)); next++ {
				if distant, ok := objects[next].source.(driver.SpooledObject); ok {
					fetching[next%requestsAtOnce].Go(func() { distant.Prefetch(ctx, size) })
				}
			}
			if fetching[i%requestsAtOnce].Wait(); !yield(i) {
				return
			}
		}
	}
}

// VerifyAll is [Object.Verify] for each of objects.
func VerifyAll(ctx context.Context, objects []Object) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, object := range objects {
		group.Go(func() error { return object.Verify(ctx) })
	}
	return group.Wait()
}
