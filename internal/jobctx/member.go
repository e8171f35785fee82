package jobctx

import (
	"context"
	"strings"
)

type memberKey struct{}

// WithMember returns the context for one of several writers that share a step.
// Its private values get suffix added to their names, which keeps them apart.
func WithMember(ctx context.Context, suffix string) context.Context {
	outer, _ := ctx.Value(memberKey{}).(string)
	return context.WithValue(ctx, memberKey{}, outer+suffix)
}

// SharesStep reports whether other writers may get the same records.
func SharesStep(ctx context.Context) bool { return ctx.Value(memberKey{}) != nil || IsWrapped(ctx) }

func storedName(ctx context.Context, name string) string {
	if !strings.HasPrefix(name, ".") {
		return name
	}
	suffix, _ := ctx.Value(memberKey{}).(string)
	return name + suffix
}
