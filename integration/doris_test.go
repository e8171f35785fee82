package integration

import (
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/fakedoris"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

const peopleRows = 3000

// people runs the example's job file at a small size, in several batches.
type people struct {
	*rig
	server *fakedoris.Server
	table  *fakedoris.People
}

func newPeople(r *rig) people {
	table := new(fakedoris.People)
	server := fakedoris.With(r.t, "people", table)
	r.env = append(r.env, "TRANCHE_SECRET_DORIS="+server.URL()+"&batch-size=30kB")
	return people{r, server, table}
}

func (p people) send(args ...string) *process {
	file, err := filepath.Abs("../examples/doris/people.yaml")
	require.NoError(p.t, err)
	return p.tranche(append([]string{"run", file, "rows=3000", "--chunk-size=200", "--window=1"}, args...)...)
}

// hold has the first load that gets to a point wait there, from when arrived is true until goOn is called.
func (p people) hold(point fakedoris.Point) (arrived func() bool, goOn func()) {
	var taken atomic.Bool
	released := make(chan struct{})
	p.server.Watch(func(reached fakedoris.Point) {
		if reached == point && taken.CompareAndSwap(false, true) {
			<-released
		}
	})
	return taken.Load, func() { close(released) }
}

func (p people) exact(manager *process) {
	assert.EqualValues(p.t, peopleRows, manager.exits(completed).Written)
	assert.Equal(p.t, fakedoris.Census{Rows: peopleRows}, p.table.Census())
}

func TestAManagerIsKilledAtEveryPointOfAStreamLoad(t *testing.T) {
	p := newPeople(remote(t))
	p.env = append(p.env, "TRANCHE_LEASE=300ms")
	worker := p.start(p.commandWith("TRANCHE_SECRET_DORIS=", stockBinary, asWorker))
	for _, point := range fakedoris.Points {
		arrived, goOn := p.hold(point)
		manager := p.send(asManager)
		p.await(string(point), arrived)
		manager.Kill()
		goOn()
	}
	p.exact(p.send(asManager))
	worker.retire()
}

func TestAManagerThatWakesAfterDorisHasForgottenItsLabelRepeatsNothing(t *testing.T) {
	t.Parallel()
	p := newPeople(newRig(t, testbed.Postgres(t)))
	arrived, goOn := p.hold(fakedoris.Arrived)
	frozen := p.send()
	p.await("a load", arrived)
	frozen.signal(syscall.SIGSTOP)
	next := p.send()
	p.exact(next)
	p.server.KeepLabels(0)
	goOn()
	assert.NotEqual(t, completed, frozen.signal(syscall.SIGCONT).wait())
	p.exact(next)
}
