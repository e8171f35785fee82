package tranche_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche"
)

func TestAnIfThatWasPassedIsNotAskedAgain(t *testing.T) {
	again := noting("again")
	again.Rules.RunAgain = true
	for name, c := range map[string]struct {
		then, later tranche.Step
		want        []string
	}{
		"before a step that runs again": {noting("skipped"), again, []string{"again", "again", "last"}},
		"with a handler in its branch":  {tranche.Sequence{noting("skipped"), tranche.OnFailure{Do: noting("alert")}}, noting("once"), []string{"last", "once"}},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, r rig) {
				var asked atomic.Int64
				changesItsMind := func(context.Context, map[string]tranche.Outcome) (bool, error) { return asked.Add(1) > 1, nil }
				r.Launch.Job = jobOf(tranche.If{Cond: changesItsMind, Then: c.then}, c.later, failing("last", 1))
				r.fails("step last")
				r.completes()
				assert.Equal(t, c.want, r.notes())
				assert.EqualValues(t, 1, asked.Load())
			})
		})
	}
}
