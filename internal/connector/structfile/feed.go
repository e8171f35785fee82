package structfile

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location/textfile"
)

// Feed feeds the files' records, unparsed. inspect, if it is not nil, first
// looks at the open input.
func Feed[T any](ctx context.Context, options format.Options, feed *chunk.Feed[T], inspect func(*input.Input) error) error {
	if p := jobctx.Assigned(ctx); p != nil {
		return input.ReadPartition(ctx, p, feed.Raw)
	}
	in, err := input.Open(ctx, options, jobctx.From(ctx).Reader)
	if err != nil {
		return errs.WithFieldNames(err)
	}
	defer in.Close()
	in.FixedEncoding = textfile.Transcodes(options.Encoding)
	if inspect != nil {
		if err := inspect(in); err != nil {
			return errs.WithFieldNames(err)
		}
	}
	worded := *feed
	worded.Reject = func(record chunk.Record, reason error) error { return feed.Reject(record, errs.WithFieldNames(reason)) }
	return errs.WithFieldNames(input.Feed(ctx, in, notifier(ctx), &worded))
}

func notifier(ctx context.Context) notice.Handler {
	return notice.LogTo(jobctx.Logger(ctx)).WithFieldNames()
}
