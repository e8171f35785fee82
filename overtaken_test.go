package tranche_test

import (
	"context"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
)

func replacing(name string, last int) tranche.ChunkStep[int, note] {
	step := numbering(name, last)
	step.Writer = sink.All[note]{sink.Table[note]{Name: "note", Mode: sink.Truncate, Atomic: true}}
	return step
}

func TestARestartDoesNotComeToATableThatALaterInstanceHasWritten(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		monday := jobOf(failing("first", 1), replacing("mon", 2))
		r.Launch.Job, r.Launch.RunID = monday, "monday"
		r.fails("step first")
		r.Launch.Job, r.Launch.RunID = jobOf(replacing("tue", 2)), "tuesday"
		r.completes()

		monday = jobOf(tranche.TaskStep{Name: "first", Run: doNothing}, replacing("mon", 2))
		r.Launch.Job, r.Launch.RunID, r.Launch.Resume = monday, "monday", 1
		r.fails("another job has truncated table note since this instance began, in execution 2")
		assert.Equal(t, []string{"tue1", "tue2"}, r.notes())
	})
}

func TestTheStepsOfOneInstanceMayShareATable(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		r.Launch.Job = jobOf(replacing("a", 1), numbering("b", 1), failing("c", 1), replacing("d", 1), tranche.Parallel{numbering("e", 1), numbering("f", 1)})
		r.fails("step c")
		r.Launch.Resume = 1
		r.completes()
		assert.Equal(t, []string{"d1", "e1", "f1"}, r.notes())
		r.fails("already completed", manager.ErrComplete)
	})
}

func doNothing(context.Context, *sqlx.Tx) error { return nil }
