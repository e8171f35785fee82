package manager_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/worker"
)

// losingStage is a writer that notes how each execution was asked for, and loses its stage in every other.
type losingStage struct {
	enginetest.Writer
	resumedByID *[]bool
}

func (w losingStage) Finish(ctx context.Context, _ *chunk.Control) error {
	if *w.resumedByID = append(*w.resumedByID, jobctx.From(ctx).Execution.ResumedByID); len(*w.resumedByID)%2 == 1 {
		return errs.ErrStageLost
	}
	return errors.New("not now")
}

func TestARestagingIsAskedForAsItsLaunchWas(t *testing.T) {
	t.Parallel()
	var resumedByID []bool
	r, job := enginetest.New(t, testbed.SQLite(t)), enginetest.Job(step{Writer: losingStage{resumedByID: &resumedByID}})
	r.Serve(worker.Config{}, job)
	config := r.Config(job, tuning{})
	for range 2 {
		result, err := r.Launch(config).Wait()
		require.ErrorContains(t, err, "not now")
		assert.EqualValues(t, 1, result.Instance)
		config.Resume = result.Execution
	}
	assert.Equal(t, []bool{false, false, true, true}, resumedByID)
}
