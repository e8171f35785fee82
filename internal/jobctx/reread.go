package jobctx

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/wait"
)

// AwaitReread follows a reader's failure, the last of so many in a row. If that asks for a
// retry and the limit allows one, it pauses and returns nil. Otherwise it returns the error
// to end with, which no caller retries.
func AwaitReread(ctx context.Context, cause error, failures int) error {
	const defaultLimit, firstPause, longestPause, longestAsked = 5, 100 * time.Millisecond, 10 * time.Second, time.Hour
	link := cmp.Or(scopeOf(ctx).Reader, new(ReaderLink))
	asked, transient := errors.AsType[*errs.Transient](cause)
	switch {
	case !transient || errors.Is(cause, errs.ErrUnreachable) || ctx.Err() != nil:
		return cause
	case failures > cmp.Or(link.RetryLimit, defaultLimit):
		return errs.Mark(errs.ErrUnreachable, errs.Errorf("%w (the reader's attempt %d, the last that %s allows)", cause, failures, errs.RetryLimit))
	}
	pause := min(firstPause<<min(failures-1, 10), longestPause) + min(max(asked.Wait, 0), longestAsked)
	Logger(ctx).InfoContext(ctx, "retrying the reader", "failures", failures, "pause", pause) // the cause may hold a secret
	for end := time.Now().Add(pause); time.Now().Before(end); {
		link.Advance() // a pause is no stall
		if !wait.Sleep(ctx, min(time.Until(end), firstPause)) {
			return ctx.Err()
		}
	}
	return nil
}

const loopValue = ".loop"

// NoteLoop records that the reader has set [ReaderLink.Looped]. Its keys do not hold all
// the places where it has been, so a restart that went by them could repeat records.
func NoteLoop(ctx context.Context) error { return Set(ctx, loopValue, true) }

// HasLooped reports whether an earlier execution called NoteLoop.
func HasLooped(ctx context.Context) bool {
	looped, _ := Get[bool](ctx, loopValue)
	return looped
}
