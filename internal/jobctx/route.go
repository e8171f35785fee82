package jobctx

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
)

// routeTargets are the files and tables that the writers of a sink.Route have claimed, and
// whether each may be shared.
type routeTargets map[string]bool

// WithRoute returns the context for one call of a sink.Route's optional methods.
func WithRoute(ctx context.Context) context.Context {
	s := From(ctx)
	if s.routeTargets == nil { // or else an outer route has made them
		s.routeTargets = routeTargets{}
	}
	return With(ctx, s)
}

// IsRouted reports, in a writer's optional methods, whether it gets only some of the items.
// The step's counts then say nothing of what it has written.
func IsRouted(ctx context.Context) bool { return scopeOf(ctx).routeTargets != nil }

// ClaimTarget, in a writer's Check, refuses a target that another route has too, unless both
// only append to it. One would replace the other's items.
func ClaimTarget(ctx context.Context, target string, appends bool) error {
	targets := scopeOf(ctx).routeTargets
	if targets == nil {
		return nil
	}
	if shared, claimed := targets[target]; claimed && (!shared || !appends) {
		return errs.Usage(fmt.Errorf("sink.Route: two writers have %s, and one would replace the other's items; give those items one key and one writer", target))
	}
	targets[target] = appends
	return nil
}
