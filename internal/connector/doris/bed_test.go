package doris

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/fakedoris"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

func init() { firstPause = 50 * time.Microsecond }

// A bed is a step that sends numbers to the table t(n). Two parts of two rows fill a batch.
type bed struct {
	*writertest.Step[row.Line]
	t      *testing.T
	server *fakedoris.Server
	table  *fakedoris.Memory
	input  string
	epoch  atomic.Int64
}

func newBed(t *testing.T) *bed {
	t.Parallel()
	return newBedOn(t, writertest.Open(t, testbed.SQLite(t)))
}

func newBedOn(t *testing.T, db *sqldb.DB) *bed {
	table := fakedoris.NewMemory("n INT")
	return &bed{Step: writertest.New[row.Line](t, db, nil), t: t, server: fakedoris.With(t, "t", table), table: table}
}

// A manager is one execution.
type manager struct {
	*bed
	sender  jobctx.Sender
	epoch   int64
	timeout time.Duration
	// around, if set, is given each fenced transaction to commit.
	around func(commit func() error) error
}

func allColumns(_ context.Context, _ *chunk.Control, table *sqldb.Table) (columns []row.Column, _ error) {
	for _, c := range table.Columns {
		columns = append(columns, row.Column{Name: c.Name})
	}
	return columns, nil
}

func (b *bed) tryLaunch(options string) (*manager, error) {
	b.Writer = Server{}.Sink(connector.Remote{Name: "t", URL: b.server.URL() + "&batch-size=30" + options, Input: func() string { return b.input }}, allColumns)
	b.Link = new(jobctx.WriterLink)
	m := &manager{bed: b, epoch: b.epoch.Add(1), timeout: time.Minute}
	if err := b.Launch(); err != nil {
		return nil, err
	}
	m.sender = b.Link.Senders()[0]
	return m, nil
}

func (b *bed) launch(options string) *manager {
	b.t.Helper()
	m, err := b.tryLaunch(options)
	require.NoError(b.t, err)
	return m
}

// start launches the step, and stages 1 to 6, which make two batches.
func (b *bed) start() *manager {
	m := b.launch("")
	b.stage(2, 1, 2, 3, 4, 5, 6)
	return m
}

// stage commits more records, in parts of a size.
func (b *bed) stage(size int, numbers ...int) {
	for ; len(numbers) > 0; numbers = numbers[min(size, len(numbers)):] {
		var lines []row.Line
		for _, n := range numbers[:min(size, len(numbers))] {
			lines = append(lines, fmt.Append(nil, n))
		}
		require.NoError(b.t, b.Write(b.Control.Committed, lines...))
	}
}

func (m *manager) fenced(ctx context.Context, write func(context.Context, sqldb.Tx) error) error {
	commit := func() error {
		if m.epoch != m.bed.epoch.Load() {
			return ledger.ErrFenced
		}
		return m.DB.ShortTx(ctx, write)
	}
	if m.around == nil {
		return commit()
	}
	return m.around(commit)
}

func (m *manager) send() error {
	order := jobctx.SendOrder{Watermark: m.Control.Committed, Flush: true, Last: true, Timeout: m.timeout, Fenced: m.fenced}
	for {
		if done, err := m.sender.Send(m.t.Context(), order); err != nil || done == order.Watermark {
			return err
		}
	}
}

var errKilled = errors.New("killed")

// dieAt ends the manager at a moment: 0 is before its first fenced transaction, 1 after it, and so on.
func (m *manager) dieAt(moment int) *manager {
	m.around = func(commit func() error) error {
		if moment--; moment < 0 {
			return errKilled
		}
		err := commit()
		if moment--; moment < 0 {
			return errKilled
		}
		return err
	}
	return m
}

// The moments of a first batch that meets no fault.
const (
	afterSeal     = 1
	afterGate     = 3
	beforeConfirm = 4
	afterConfirm  = 5
)

func (m *manager) dies(moment int) {
	m.t.Helper()
	require.ErrorIs(m.t, m.dieAt(moment).send(), errKilled)
}

// completes requires that the rest is sent, and that the table then has the numbers in order.
func (m *manager) completes(numbers ...int) {
	m.t.Helper()
	require.NoError(m.t, m.send())
	require.NoError(m.t, m.Finish())
	m.holds(numbers...)
	require.Zero(m.t, testbed.Get[int](m.t, m.DB, `SELECT (SELECT count(*) FROM tranche_part) + (SELECT count(*) FROM tranche_outbox)`))
}

func (b *bed) holds(numbers ...int) {
	b.t.Helper()
	var want []string
	for _, n := range numbers {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
	}
	require.Equal(b.t, want, b.table.Lines())
}

// advised returns the option that an error advises.
func advised(t *testing.T, err error, name string) string {
	t.Helper()
	option := regexp.MustCompile(name + `=\w+`).FindString(fmt.Sprint(err))
	require.NotEmpty(t, option, "no %s in: %v", name, err)
	return "&" + option
}
