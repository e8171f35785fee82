package term

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/manager"
)

func TestProgressBar(t *testing.T) {
	var m meter
	at := func(seconds int, steps ...manager.StepProgress) reading {
		return m.read(time.Unix(int64(seconds), 0), manager.Progress{Workers: 2, Steps: steps})
	}
	assert.Equal(t, "load ████░░░░░░ 40%  4,000  2 workers", at(0, manager.StepProgress{Name: "load", Done: 4000, Total: 10_000}).bar(74),
		"what earlier executions did counts as done, but not toward the rate")
	half := at(10, manager.StepProgress{Name: "load", Done: 5000, Total: 10_000, Rejected: 3})
	assert.Equal(t, "load █████░░░░░ 50%  5,000  100/s  51s left  3 rejected  2 workers", half.bar(74))
	assert.Equal(t, "load 50%  5,000  100/s  51s left  3 rejected  2 workers", half.bar(40))
	assert.Equal(t, "load ██████████ 100%  5,000  0/s  2 workers", at(20, manager.StepProgress{Name: "load", Done: 5000, Total: 10}).bar(74),
		"a stall shows, and so does an estimate that was too low")

	done := manager.StepProgress{Name: "load", Done: 5, Total: 5, Rejected: 1}
	assert.Equal(t, "a+b 9 records  1 rejected  2 workers",
		at(21, done, manager.StepProgress{Name: "a", Done: 2}, manager.StepProgress{Name: "b", Done: 7, Total: 9}).bar(80))
}
