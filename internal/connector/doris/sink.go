// Package doris appends rows to a table of Apache Doris by stream load, exactly once.
//
// Workers stage their rows in the ledger, as JSON (columns.go). The manager seals them into
// batches (sender.go), and has each confirmed before the next (deliver.go). What a label
// stands for is in the step's [ledger.Outbox] before it is sent, and no load can commit unless
// its manager still owned the step when the load held its label (body.go).
package doris

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/parts"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Server is the [connector.Server] of doris:// URLs.
type Server struct{}

// Qualify implements [connector.Server].
func (Server) Qualify(url, table string) (string, error) {
	a, err := parseAddress(url, table)
	return a.name(), err
}

// Describe implements [connector.Server].
func (Server) Describe(ctx context.Context, remote connector.Remote) (*sqldb.Table, error) {
	a, err := parseAddress(remote.URL, remote.Name)
	if err != nil {
		return nil, err
	}
	table, _, err := a.describe(ctx)
	return table, err
}

// Sink implements [connector.Server]. The remote's Name need not be qualified.
func (Server) Sink(remote connector.Remote, columns connector.ColumnsFunc) connector.Sink {
	return sink{remote, columns}
}

type sink struct {
	remote  connector.Remote
	columns connector.ColumnsFunc
}

const planValue = chunk.Value[plan](".doris")

// A plan is what the workers need. It is stored, so fields may be added but not changed.
type plan struct {
	parts.Stage
	Columns []column `json:"columns"`
}

func loadPlan(ctx context.Context) (plan, error) {
	p, ok := planValue.Get(ctx)
	if !ok {
		return p, errors.New("the Doris table was not prepared: a writer that wraps another must forward all its optional methods")
	}
	return p, nil
}

// Planned returns the columns that each row must hold, once the step is prepared.
func Planned(ctx context.Context) ([]row.Column, error) {
	p, err := loadPlan(ctx)
	return rowColumns(p.Columns), err
}

func (sink) Write(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	p, err := loadPlan(ctx)
	if err != nil {
		return err
	}
	size := 0
	for _, c := range p.Columns {
		size += len(batch.Items) * (len(c.Name) + len(`"":"",`))
	}
	for _, line := range batch.Items {
		size += len(line)
	}
	encoded, runs, err := parts.Encode(batch, make([]byte, 0, size), newEncoder(p.Columns).appendRow)
	if err != nil {
		return err
	}
	return p.Insert(ctx, batch.Tx, runs, func(r parts.Run) []byte { return parts.Compress(encoded[r.From:r.To]) })
}

// A session is a sink in one of the manager's transactions.
type session struct {
	address
	tx sqldb.Tx
	// box has no ID until the step has been prepared once.
	box ledger.Outbox
	// input is the digest of what this launch reads, or "".
	input string
}

func (s sink) begin(ctx context.Context, step *chunk.Control) (o session, err error) {
	if o.address, err = parseAddress(s.remote.URL, s.remote.Name); err != nil {
		return o, errs.Mark(errs.ErrAdvised, err)
	}
	if o.tx, err = sqldb.TxOf(step.Tx); err != nil {
		return o, err
	}
	if s.remote.Input != nil {
		o.input = s.remote.Input()
	}
	boxes, err := ledger.Outboxes(ctx, o.tx, step.StepID)
	if len(boxes) > 0 {
		o.box = boxes[0]
	}
	return o, err
}

func (s sink) Check(ctx context.Context, step *chunk.Control) error {
	o, err := s.begin(ctx, step)
	if err != nil {
		return err
	}
	if o.box.Table != o.name() && (step.Committed > 0 || o.box.Batches > 0) {
		return fmt.Errorf("the rows went to %s, and the table is now %s", o.box.Table, o.name())
	}
	table, described, err := o.describe(ctx)
	if err != nil {
		return err
	}
	if err := o.checkSealed(ctx); err != nil {
		return err
	}
	if box := o.box; step.Prepared && (box.Diverged || box.Refused != "" && (box.Refused == o.reread || box.Input != o.input)) {
		return errs.Mark(chunk.ErrStartOver, errors.New("its input is read anew; the rows that Doris has must come out the same, and are not sent again"))
	}
	wanted, err := s.columns(ctx, step, table)
	if err != nil {
		return err
	}
	staged, _ := planValue.Get(ctx)
	p := plan{Stage: parts.StageOf(step)}
	for _, c := range wanted {
		if _, exists := described[c.Name]; !exists {
			return fmt.Errorf("table %s no longer has column %q", o.name(), c.Name)
		}
		p.Columns = append(p.Columns, described[c.Name])
	}
	for _, c := range staged.Columns {
		if step.Committed > 0 && !slices.Contains(row.ColumnNames(wanted), c.Name) {
			return fmt.Errorf("the rows no longer have a value for column %q", c.Name)
		}
	}
	jobctx.Logger(ctx).InfoContext(ctx, "the rows go to "+o.name())
	jobctx.RequireRevision(ctx, jobctx.RevisionExtensions)
	return planValue.Set(ctx, p)
}

// checkSealed refuses the launch if its first act would be to wait for an operator.
func (o session) checkSealed(ctx context.Context) error {
	if o.box.Sealed == nil {
		return nil
	}
	_, err := o.judge(ctx, o.box, false)
	if errors.Is(err, errUndecided) {
		return errs.Refuse(err)
	}
	return nil // the sender asks again, and with patience
}

// Prepare keeps what was delivered before a start over.
func (s sink) Prepare(ctx context.Context, step *chunk.Control) error {
	return s.open(ctx, step, func(box *ledger.Outbox, stage parts.Stage) error {
		if box.ID == "" {
			box.ID = ledger.NewID()
		}
		if box.Passed, box.Diverged = (ledger.Extent{}), false; box.Sealed != nil {
			box.Sealed.End = 0
		}
		return stage.DeleteBefore(ctx, step.Tx, math.MaxInt64)
	})
}

// Resume leaves a sealed batch as it is, since no edit moves a record that the watermark has passed.
func (s sink) Resume(ctx context.Context, step *chunk.Control) error {
	return s.open(ctx, step, func(box *ledger.Outbox, stage parts.Stage) error {
		if box.ID == "" {
			return errs.Advise(errs.Refuse(errors.New("the ledger has lost what was sent to Doris")), errs.GiveUp)
		}
		return stage.Shift(ctx, step)
	})
}

func (s sink) open(ctx context.Context, step *chunk.Control, update func(*ledger.Outbox, parts.Stage) error) error {
	p, err := loadPlan(ctx)
	if err != nil {
		return err
	}
	o, err := s.begin(ctx, step)
	if err != nil {
		return err
	}
	link := jobctx.From(ctx).Writer
	if link == nil {
		return errors.New("a Doris table can be written only by a running step")
	}
	if err := update(&o.box, p.Stage); err != nil {
		return err
	}
	o.box.Table, o.box.Input = o.name(), o.input
	link.SetSender(step.StepID, &sender{
		address: o.address, plan: p, isAlone: !jobctx.MayHaveOtherWriters(ctx),
		box: o.box, staged: &staged{db: o.tx.DB, stage: p.Stage}, through: o.box.Passed,
	})
	return o.box.Save(ctx, o.tx, step.StepID)
}

// Finish only makes sure that the manager has had everything sent.
func (s sink) Finish(ctx context.Context, step *chunk.Control) error {
	o, err := s.begin(ctx, step)
	if err != nil {
		return err
	}
	next, err := parts.StageOf(step).PageEnd(ctx, step.Tx, 0, math.MaxInt64, 0)
	if err != nil {
		return err
	}
	if next != math.MaxInt64 || o.box.Sealed != nil || o.box.Passed != o.box.Delivered {
		return fmt.Errorf("not all rows have reached %s", o.name())
	}
	return ledger.DropOutbox(ctx, o.tx, step.StepID)
}
