package doris

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/testutil/fakedoris"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

var all = []int{1, 2, 3, 4, 5, 6}

func TestEveryAnswerAndAKillAtEveryMoment(t *testing.T) {
	for _, fault := range []fakedoris.Fault{
		fakedoris.NoFault, fakedoris.FrontendFails, fakedoris.FrontendIsBusy, fakedoris.NotJSON, fakedoris.FailAtOnce, fakedoris.DropAtOnce, fakedoris.DropInBody,
		fakedoris.Abort, fakedoris.AbortLater, fakedoris.CommitLater, fakedoris.CommitThenDrop, fakedoris.CommitThenFail, fakedoris.PublishLater,
	} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			db := writertest.Open(t, testbed.SQLite(t))
			for moment, killed := 0, true; killed; moment++ {
				b := newBedOn(t, db)
				b.server.Plan(fault)
				m := b.launch("")
				b.stage(2, 1, 2, 3, 4)
				err := m.dieAt(moment).send()
				if killed = errors.Is(err, errKilled); !killed {
					require.NoError(t, err)
					b.holds(1, 2, 3, 4)
				}
				m = b.launch("")
				b.stage(1, 5, 6)
				m.completes(all...)
			}
		})
	}
}

func TestASealedBatchKeepsItsBytesWhateverTheBatchSize(t *testing.T) {
	b := newBed(t)
	b.server.Plan(fakedoris.AbortLater)
	b.start().dies(beforeConfirm)
	m := b.launch("")
	m.sender.(*sender).batchSize = 1
	m.completes(all...)
	assert.Equal(t, 2, b.server.Batches())
}

func TestASealedBatchWhoseRowsAreDamagedIsNotSent(t *testing.T) {
	for name, damage := range map[string]string{
		"changed": `UPDATE tranche_part SET body = (SELECT body FROM tranche_part WHERE position = 4) WHERE position = 2`,
		"lost":    `DELETE FROM tranche_part WHERE position = 2`,
		"added":   `UPDATE tranche_part SET position = 3 WHERE position = 4`,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.start().dies(afterSeal)
			testbed.Exec(t, b.DB, damage)
			require.ErrorContains(t, b.launch("").send(), "not those that it was sealed with")
			b.holds()
		})
	}
}

func TestALabelThatMayBeForgottenIsLeftToTheOperator(t *testing.T) {
	for decision, moment := range map[string]int{"loaded": beforeConfirm, "resend": afterGate} {
		t.Run(decision, func(t *testing.T) {
			b := newBed(t)
			b.start().dies(moment)
			b.server.AbortRunning()
			b.server.KeepLabels(0)
			_, err := b.tryLaunch("&loaded=another")
			require.ErrorIs(t, err, errs.ErrRefused)
			assert.ErrorContains(t, err, `Its 4 rows follow the job's first 0, and are either all in the table or none; the first is {"n":1}`)
			b.launch(advised(t, err, decision)).completes(all...)
		})
	}
}

func TestAnOldWitnessIsNotBelieved(t *testing.T) {
	b := newBed(t)
	b.start().dies(afterGate)
	b.server.AbortRunning()
	b.launch("")
	testbed.Exec(t, b.DB, `UPDATE tranche_outbox SET state = json_set(state, '$.sealed.witness.began', $1)`, time.Now().Add(-witnessTerm).Format(time.RFC3339))
	_, err := b.tryLaunch("")
	require.ErrorIs(t, err, errUndecided)
}

func TestADecisionToResendHoldsOnce(t *testing.T) {
	b := newBed(t)
	b.server.KeepLabels(0)
	b.start().dies(afterGate)
	b.server.AbortRunning()
	_, err := b.tryLaunch("")
	resend := advised(t, err, "resend")
	b.launch(resend).dies(2 + beforeConfirm)
	b.holds(1, 2, 3, 4)
	_, err = b.tryLaunch(resend)
	require.ErrorIs(t, err, errUndecided)
}

func TestNoOperatorIsNeededWhereTheLedgerOrAnOlderLabelTells(t *testing.T) {
	t.Run("it was never sent", func(t *testing.T) {
		b := newBed(t)
		b.start().dies(afterSeal)
		b.server.KeepLabels(0)
		b.launch("").completes(all...)
	})
	t.Run("it was seen to commit", func(t *testing.T) {
		b := newBed(t)
		b.server.Plan(fakedoris.PublishLater)
		b.start().dies(afterConfirm)
		b.launch("") // each asks, and the second time it becomes visible
		b.launch("")
		b.server.KeepLabels(0)
		b.launch("").completes(all...)
	})
	t.Run("the batch before is its witness", func(t *testing.T) {
		b := newBed(t)
		b.server.KeepLabels(2)
		b.start().dies(afterConfirm + 1 + afterGate)
		b.server.AbortRunning()
		b.launch("").completes(all...)
	})
}

// The old manager freezes before each of its transactions, and after each. It wakes when
// another has finished, and Doris has forgotten every label.
func TestAFrozenManagerRepeatsNothing(t *testing.T) {
	t.Parallel()
	db := writertest.Open(t, testbed.SQLite(t))
	for moment := range afterConfirm + 1 {
		b := newBedOn(t, db)
		old, frozen, wake, ended := b.start(), make(chan struct{}), make(chan struct{}), make(chan error)
		old.around = func(commit func() error) error {
			pass := func() {
				if moment--; moment == -1 {
					close(frozen)
					<-wake
				}
			}
			pass()
			defer pass()
			return commit()
		}
		go func() { ended <- old.send() }()
		<-frozen
		m := b.launch("")
		b.server.AbortRunning()
		m.completes(all...)
		b.server.KeepLabels(0)
		close(wake)
		require.Error(t, <-ended)
		b.holds(all...)
	}
}

func TestAManagerFrozenPastTheGateIsWaitedFor(t *testing.T) {
	b := newBed(t)
	received, wake, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	b.server.Watch(at(fakedoris.Received, func() { close(received); <-wake }))
	old := b.start()
	go func() { ended <- old.send() }()
	<-received
	m := b.launch("")
	m.timeout = 50 * time.Millisecond
	require.ErrorIs(t, m.send(), errs.ErrStalled)
	close(wake)
	require.ErrorIs(t, <-ended, ledger.ErrFenced)
	b.launch("").completes(all...)
}

func TestAForgottenLabelThatAFrozenManagerHasAbortedIsStillInDoubt(t *testing.T) {
	b := newBed(t)
	arrived, wake, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	b.server.Watch(at(fakedoris.Arrived, func() { close(arrived); <-wake }))
	old := b.start()
	go func() { ended <- old.send() }()
	<-arrived
	b.launch("").dies(beforeConfirm - 2) // it has none to seal
	b.holds(1, 2, 3, 4)
	b.server.KeepLabels(0)
	b.server.KeepLabels(10)
	close(wake)
	require.ErrorIs(t, <-ended, ledger.ErrFenced)
	b.holds(1, 2, 3, 4)
	b.server.AbortRunning()
	_, err := b.tryLaunch("")
	require.ErrorIs(t, err, errUndecided)
}

// at calls fn when the first load gets to a point.
func at(point fakedoris.Point, fn func()) func(fakedoris.Point) {
	var first sync.Mutex
	return func(reached fakedoris.Point) {
		if reached == point && first.TryLock() {
			fn()
		}
	}
}

func TestARefusedBatchGetsANewLabelOnceItsOwnIsAborted(t *testing.T) {
	b := newBed(t)
	b.table.Refuse("5")
	err := b.start().send()
	require.ErrorContains(t, err, `has refused rows 5 to 6 of those written`)
	assert.ErrorContains(t, err, `too many filtered rows. Reason: no partition for this tuple. src line [{"n":5}]`)
	require.ErrorContains(t, b.Finish(), "not all rows have reached")
	b.table.Refuse("")
	b.launch("").completes(all...)
	assert.Equal(t, 3, b.server.Batches())
}

func TestABatchThatKeepsFailingStaysSealedUnlessItIsAborted(t *testing.T) {
	for fault, batches := range map[fakedoris.Fault]int{fakedoris.FrontendFails: 2, fakedoris.FailAtOnce: 2, fakedoris.Abort: 3} {
		t.Run(string(fault), func(t *testing.T) {
			b := newBed(t)
			b.server.Plan(slices.Repeat([]fakedoris.Fault{fault}, maxFailures)...)
			err := b.start().send()
			require.ErrorContains(t, err, "remove the cause in Doris")
			assert.NotContains(t, err.Error(), "hush")
			assert.Equal(t, batches == 2, testbed.Get[bool](t, b.DB, `SELECT state LIKE '%"sealed"%' FROM tranche_outbox`))
			b.launch("").completes(all...)
			assert.Equal(t, batches, b.server.Batches())
		})
	}
}

func TestACommitThatLacksRowsIsNeverTakenForSuccess(t *testing.T) {
	b := newBed(t)
	b.server.Plan(fakedoris.LoseARow)
	require.ErrorContains(t, b.start().send(), "committed 3 of its 4 rows")
	_, err := b.tryLaunch("")
	require.ErrorIs(t, err, errs.ErrRefused)
	b.launch(advised(t, err, "loaded")).completes(2, 3, 4, 5, 6)
}

func TestALedgerFromABackupDoesNotTakeAnOldLabelForItsOwn(t *testing.T) {
	b := newBed(t)
	m := b.start()
	backup := testbed.Get[string](t, b.DB, `SELECT state FROM tranche_outbox`)
	m.dies(afterConfirm)
	testbed.Exec(t, b.DB, `UPDATE tranche_outbox SET state = $1`, backup)
	require.ErrorContains(t, b.launch("").send(), "never sent")
	b.holds(1, 2, 3, 4)
}

func TestAStartOverSendsOnlyWhatDorisLacks(t *testing.T) {
	t.Parallel()
	db := writertest.Open(t, testbed.SQLite(t))
	for moment, killed := 0, true; killed; moment++ {
		b := newBedOn(t, db)
		b.table.Refuse("6")
		reread := advised(t, b.start().send(), "reread")
		m := b.launch(reread)
		require.Zero(t, b.Control.Committed)
		b.stage(3, 1, 2, 3, 4, 5, 7) // so that a part is half delivered
		killed = errors.Is(m.dieAt(moment).send(), errKilled)
		b.launch("").completes(1, 2, 3, 4, 5, 7)
	}
}

func TestAStartOverSendsNothingIfTheDeliveredRowsDiffer(t *testing.T) {
	b := newBed(t)
	b.table.Refuse("6")
	require.Error(t, b.start().send())
	b.input = "edited"
	for _, numbers := range [][]int{{1, 2, 9, 4, 5}, {1, 2, 3}, {}, {10, 2, 3, 4, 5}} {
		m := b.launch("")
		b.stage(3, numbers...)
		require.ErrorContains(t, m.send(), "4 rows are in "+b.server.Location()+"/t, and the input no longer starts with the same")
	}
	m := b.launch("")
	b.stage(1, 1, 2, 3, 4, 5)
	m.completes(1, 2, 3, 4, 5)
}

func TestAStartOverSettlesTheBatchThatWasOnItsWay(t *testing.T) {
	t.Parallel()
	db := writertest.Open(t, testbed.SQLite(t))
	for moment := range afterConfirm + 1 {
		b := newBedOn(t, db)
		b.start().dies(moment)
		b.Control.Prepared, b.Control.Committed = false, 0
		m := b.launch("")
		b.stage(5, all...)
		m.completes(all...)
	}
}
