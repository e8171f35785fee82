package errs

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// Panic is a recovered panic from a user's code.
type Panic struct {
	Message string
	Stack   string
}

func (p *Panic) Error() string { return "panic: " + p.Message }

// Recover calls fn, and returns its panic as an error.
func Recover(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Panic{Message: fmt.Sprint(value), Stack: string(debug.Stack())}
		}
	}()
	return fn()
}

// GracePeriod is how long a user's code is given to notice that its context ended.
const GracePeriod = 500 * time.Millisecond

// Await is Contain for code that may ignore its context. Soon after ctx ends it
// returns ctx's error, and leaves fn to finish by itself.
func Await[T any](ctx context.Context, fn func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		r := result{err: errors.New("the job's code called runtime.Goexit")}
		defer func() { done <- r }()
		r.err = Recover(func() (err error) {
			r.value, err = fn()
			return err
		})
	}()
	var r result
	select {
	case r = <-done:
	case <-ctx.Done():
		select {
		case r = <-done:
		case <-time.After(GracePeriod):
			r.err = ctx.Err()
		}
	}
	return r.value, r.err
}

// Call is Await for a function without a result.
func Call(ctx context.Context, fn func() error) error {
	_, err := Await(ctx, func() (struct{}, error) { return struct{}{}, fn() })
	return err
}
