package worker_test

import (
	"context"
	"log/slog"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/testutil/enginetest"
)

// needingRevision requires it as late as a writer can.
type needingRevision struct {
	enginetest.Writer
	revision int
}

func (w needingRevision) Prepare(ctx context.Context, _ *chunk.Control) error {
	jobctx.RequireRevision(ctx, w.revision)
	return nil
}

// A worker of the first release serves a step if, and only if, it has the job's version.
func TestALaterRevisionChangesTheVersionThatWorkersCompare(t *testing.T) {
	for revision := 1; revision <= jobctx.Revision; revision++ {
		t.Run(strconv.Itoa(revision), func(t *testing.T) {
			o := newOrphan(t, newRig(t), step{Writer: needingRevision{revision: revision}}, tuning{})
			row, err := o.ref.Ledger.Step(t.Context(), o.ref.Step)
			require.NoError(t, err)
			assert.Equal(t, revision == 1, row.Spec.V.Version == o.job.Version)
			assert.Equal(t, acknowledged, o.answer())
			assert.Len(t, o.Written(), 10)
		})
	}
}

func TestAStepOfALaterRevisionStillNeedsItsJobsVersion(t *testing.T) {
	o := newOrphan(t, newRig(t), step{Writer: needingRevision{revision: jobctx.Revision}}, tuning{})
	o.job.Version = "other"
	assert.Equal(t, handedBack, o.answer())
	assert.Empty(t, o.Written())
}

// logLines passes on what is logged, and drops what nobody has room for.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func TestAStepOfANewerRevisionIsHandedBack(t *testing.T) {
	o := newOrphan(t, newRig(t), step{Writer: needingRevision{revision: jobctx.Revision + 1}}, tuning{})
	log := make(logLines, 100)
	o.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	assert.Equal(t, handedBack, o.answer())
	assert.Empty(t, o.Written())
	assert.Contains(t, enginetest.Receive(t, log), "a newer release of Tranche than this worker has; deploy the manager's build")
}
