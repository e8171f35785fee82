package source

import (
	"context"
	"errors"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/fake"
)

// Fake generates rows for trials and benchmarks: those that the load command
// reads from fake:Rows:Seed.
type Fake struct {
	// Rows is how many to generate.
	Rows int64
	// Seed chooses the values. Equal seeds give equal rows.
	Seed uint64
}

// FakeRow is a generated person. IDs count from 1.
type FakeRow struct {
	ID   int64     `db:"id" json:"id"`
	Name string    `db:"name" json:"name"`
	Age  int       `db:"age" json:"age"`
	Time time.Time `db:"time" json:"time"`
}

// Read implements [chunk.Reader].
func (f Fake) Read(_ context.Context, feed *chunk.Feed[FakeRow]) error {
	for done := range f.Rows {
		if err := feed.Item(FakeRow(fake.Spec(f).Row(done + 1))); err != nil {
			return err
		}
		if feed.Progress != nil && (done%1024 == 0 || done+1 == f.Rows) {
			feed.Progress(done+1, f.Rows)
		}
	}
	return nil
}

// Func is a function as a reader. It must emit the same items in the same order
// on every call, and return as soon as emit fails. On a restart the committed
// items are emitted again, checked and passed over, as are all that it has
// emitted if it returns [chunk.Retry]. It cannot reject an item; Process can.
//
//	source.Func[int](func(ctx context.Context, emit func(int) error) error {
//		for n := range 100 {
//			if err := emit(n); err != nil {
//				return err
//			}
//		}
//		return nil
//	})
type Func[T any] func(ctx context.Context, emit func(T) error) error

// Read implements [chunk.Reader].
func (f Func[T]) Read(ctx context.Context, feed *chunk.Feed[T]) error {
	if f == nil {
		return errs.Usage(errors.New("source.Func is nil"))
	}
	return f(ctx, feed.Item)
}
