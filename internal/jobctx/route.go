package jobctx

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
)

type route struct {
	// targets are the files and tables that writers have claimed, and whether each may be shared.
	targets map[string]bool
	// items is how many the writer has had.
	items *int64
}

// WithRouteTargets returns the context for a sink.Route's Check.
func WithRouteTargets(ctx context.Context) context.Context {
	s := From(ctx)
	if s.route.targets == nil { // or else an outer route has made them
		s.route.targets = map[string]bool{}
	}
	return With(ctx, s)
}

// WithRoutedItems returns the context for a writer that has had only so many of the step's items.
func WithRoutedItems(ctx context.Context, items int64) context.Context {
	s := From(ctx)
	s.route.items = &items
	return With(ctx, s)
}

// Written returns the step's count of written records, or for a route's writer that of its own items.
func Written(ctx context.Context, ofStep int64) int64 {
	if items := scopeOf(ctx).route.items; items != nil {
		return *items
	}
	return ofStep
}

// ClaimTarget is for a writer's Check. It refuses a target that another route has too, unless
// both only append to it.
func ClaimTarget(ctx context.Context, target string, appends bool) error {
	targets := scopeOf(ctx).route.targets
	if targets == nil {
		return nil
	}
	if shared, claimed := targets[target]; claimed && (!shared || !appends) {
		return errs.Usage(fmt.Errorf("sink.Route: two writers have %s, and one would replace the other's items; give those items one key and one writer", target))
	}
	targets[target] = appends
	return nil
}
