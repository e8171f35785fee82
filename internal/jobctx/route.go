package jobctx

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/internal/errs"
)

type route struct {
	// targets are the files and tables that the step's writers have claimed.
	targets map[string]claim
	// items is how many the writer has had.
	items *int64
}

// A claim is how a writer uses its target.
type claim struct {
	appends bool
	// tolerant is for a table that gets all the step's items. Several such may be the same one.
	tolerant bool
}

// WithTargets returns the context for the Check of several writers.
func WithTargets(ctx context.Context) context.Context {
	s := From(ctx)
	if s.route.targets == nil { // or else an outer writer has made them
		s.route.targets = map[string]claim{}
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

// ClaimFile is for a writer's Check. It refuses a file that another of the step's writers has too.
func ClaimFile(ctx context.Context, path string) error {
	return scopeOf(ctx).route.claim("the file "+path, claim{})
}

// ClaimTable is ClaimFile for a table. That may be shared if all its writers append, or none is routed.
func ClaimTable(ctx context.Context, name string, appends bool) error {
	r := scopeOf(ctx).route
	return r.claim("the table "+name, claim{appends: appends, tolerant: r.items == nil})
}

func (r route) claim(target string, c claim) error {
	if r.targets == nil {
		return nil
	}
	if other, claimed := r.targets[target]; claimed {
		if c = (claim{c.appends && other.appends, c.tolerant && other.tolerant}); c == (claim{}) {
			return errs.Usage(fmt.Errorf("two writers have %s, and one would replace the other's items; give those items to one writer", target))
		}
	}
	r.targets[target] = c
	return nil
}
