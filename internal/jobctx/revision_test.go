package jobctx_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/jobctx"
)

func TestRequireRevision(t *testing.T) {
	jobctx.RequireRevision(t.Context(), 2) // outside a job it does nothing

	values := jobctx.NewValues(jobctx.Stored{})
	ctx := jobctx.WithValues(t.Context(), values)
	jobctx.RequireRevision(ctx, 1)
	assert.Empty(t, values.Stored().Own)
	assert.Equal(t, "7", values.Stored().WorkerVersion("7"))

	jobctx.RequireRevision(jobctx.WithMember(ctx, "_2"), 3)
	jobctx.RequireRevision(ctx, 2)
	assert.Equal(t, 3, values.Stored().Revision(), "the highest of any of the step's writers")
	assert.Equal(t, "7 on revision 3 of Tranche", values.Stored().WorkerVersion("7"))
	assert.Equal(t, 3, jobctx.Stored{Own: values.Changes()}.Revision(), "for a step that starts over")
	assert.Empty(t, values.Stored().Shared(), "later steps have their own")

	values.Seal()
	jobctx.RequireRevision(ctx, 4)
	assert.Equal(t, 3, values.Stored().Revision())
}
