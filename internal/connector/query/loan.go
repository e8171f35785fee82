package query

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A loan is what a worker is told of the source, so that it reads the manager's rows and no others.
type loan struct {
	// ID finds the manager's own session, in its process.
	ID string `json:"id"`
	// Table is the full name, as another role may have another search path.
	Table    string         `json:"table,omitempty"`
	Database sqldb.Identity `json:"database,omitzero"`
	Snapshot string         `json:"snapshot,omitempty"`
	// Statement is a digest of what a Go job's worker has from its own code.
	Statement string `json:"statement,omitempty"`
	// Session is the manager's [sqldb.Ranging.Session], and AnySession says that it did not decide the rows.
	Session    string `json:"session,omitempty"`
	AnySession bool   `json:"any_session,omitempty"`
	// Values is the manager's [sqldb.Ranging.Values].
	Values string `json:"values,omitempty"`
}

const loanValue = chunk.Value[loan](".ranges")

func (s *session) describeLoan(ctx context.Context, l *loan) (err error) {
	if s.query.Table != nil {
		l.Table = s.query.Table.SQL()
	}
	l.Statement, l.AnySession = s.statementDigest(), s.isSameInAnySession()
	if err = s.identify(ctx, l); err == nil && s.snapshot != nil {
		l.Snapshot, err = s.snapshot.export(ctx, s.ranging().ExportSnapshot)
	}
	return err
}

// identify notes in l which database is read, and under which settings.
func (s *session) identify(ctx context.Context, l *loan) error {
	dialect, known := s.catalog.(sqldb.Dialect)
	if !known {
		return nil
	}
	return s.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) (err error) {
		l.Database, err = cmp.Or(s.reader, &sqldb.Reader{Address: sqldb.Address{Dialect: dialect}}).Identify(ctx, tx)
		if query := s.ranging().Session; err == nil && query != "" {
			err = tx.GetContext(ctx, &l.Session, query)
		}
		if query := s.ranging().Values; err == nil && query != "" {
			err = tx.GetContext(ctx, &l.Values, query)
		}
		return err
	})
}

func (s Source) statementDigest() string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q", s.Table, s.SQL)
	for _, arg := range s.Args {
		if value, err := driver.DefaultParameterConverter.ConvertValue(arg); err == nil {
			arg = value
		}
		if instant, ok := arg.(time.Time); ok {
			arg = instant.Format(time.RFC3339Nano)
		}
		fmt.Fprintf(digest, " %q", fmt.Sprint(arg))
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// isSameInAnySession is false where the role, the search path or the time zone may decide the rows.
func (s *session) isSameInAnySession() bool {
	table := s.query.Table
	return table != nil && !table.View && !table.RowSecurity
}

// loans has the sessions that this process's managers lend to its workers, by a loan's ID.
// Those then need no password, which in a job file they would not have.
var loans sync.Map

// A lentSession is one that stays open until the step ends.
type lentSession struct {
	*session
	id string
}

func (sp *splitter) lend(s *session) error {
	_, err := jobctx.Keep(sp.link.Kept, func() (lentSession, error) {
		own := *s
		own.snapshot, own.splitter, own.imported, s.close = nil, nil, sp.loan.Snapshot, leaveOpen
		loans.Store(sp.loan.ID, &own)
		return lentSession{&own, sp.loan.ID}, nil
	})
	return err
}

func (l lentSession) Close() {
	loans.Delete(l.id)
	l.session.Close()
}

// Close implements [jobctx.Closer].
func (s *session) Close() { _ = s.close() } // it has only read

// onWorker returns the session in which a worker reads the step's ranges. Unless the manager
// has lent its own, that is opened once, on the source that own returns, and given to adapt.
func onWorker(ctx context.Context, own func() (Source, error), adapt func(*session) error) (*session, error) {
	l, _ := loanValue.Get(ctx)
	lent, _ := loans.Load(l.ID)
	if s, ok := lent.(*session); ok {
		return s, nil
	}
	s, err := jobctx.Keep(jobctx.From(ctx).Reader.Kept, func() (*session, error) {
		source, err := own()
		if err != nil {
			return nil, err
		}
		conn, err := source.connect(ctx, jobctx.From(ctx).DefaultDB)
		if err != nil {
			return nil, err
		}
		if source.URL != "" { // a worker keeps a step long after its last range, and may have hundreds
			conn.reader.Pool().SetConnMaxIdleTime(time.Second)
		}
		s := &session{Source: source, connection: conn}
		if err = s.follow(ctx, l); err == nil {
			err = adapt(s)
		}
		if err != nil {
			s.Close()
		}
		return s, err
	})
	if err != nil && !errors.Is(err, errs.ErrAdvised) { // as it is if the snapshot is at fault
		err = errs.Mark(partition.ErrUnreachable, err)
	}
	return s, err
}

// follow describes the source as the manager has it.
func (s *session) follow(ctx context.Context, l loan) error {
	var own loan
	if err := s.identify(ctx, &own); err != nil {
		return err
	}
	if own.Values != l.Values {
		return fmt.Errorf("this worker (%s) would read other values than the manager (%s); give them the same", own.Values, l.Values)
	}
	if own.Database.Differs(l.Database) {
		return errors.New("this worker's source is another database than the manager's, though it may have the same address")
	}
	if s.statementDigest() != l.Statement {
		return errors.New("this worker's job has another table, query or arguments than the manager's; make them from the job's parameters alone")
	}
	if given := s.Table; l.Table != "" {
		s.Table = l.Table
		defer func() { s.Table = given }()
	}
	s.Key, _ = keyColumns.Get(ctx)
	s.imported = l.Snapshot
	if err := s.inTx(ctx, s.describe); err != nil || own.Session == l.Session || l.AnySession && s.isSameInAnySession() {
		return err
	}
	return fmt.Errorf("%s could give this worker (%s) other rows than the manager (%s); give them the same", s.name(), own.Session, l.Session)
}

// ReadPartition emits, on a worker, a range that [Rows] has sent. It calls own
// if it has to open the source.
func ReadPartition(ctx context.Context, own func() (Source, error), p *partition.Assignment, feed *chunk.Feed[row.Line]) error {
	s, err := onWorker(ctx, own, func(s *session) error { return s.takeColumns(p.Header) })
	if err != nil {
		return err
	}
	return readPartition(ctx, s, p.Partition, s.copiedLines(0), feed.Keyed)
}

// takeColumns leaves out any that have been added since the manager looked.
func (s *session) takeColumns(header chunk.Header) error {
	if err := json.Unmarshal(header.Format, &s.columns); err != nil {
		return fmt.Errorf("the source did not describe its columns: %w", err)
	}
	selected, err := s.columnsFor(s.columns)
	if err != nil {
		return fmt.Errorf("%w for this worker", err)
	}
	s.query.Columns = selected
	s.addCopier()
	return nil
}

// readPartition takes the usual range in one page. Its pages are smaller than the manager's,
// as each of a worker's slots has one.
func readPartition[T any](ctx context.Context, s *session, p partition.Partition, decode decoder[T], emit func(key []byte, item T) error) error {
	limits := pageLimits{first: int(min(max(p.Records, 0), rangeRows)) + 1, bytes: 2 * rangeBytes, slowBytes: 2 * rangeBytes}
	return readPages(ctx, s, chunk.Range{After: p.After, Before: p.Before}, limits, decode, emit)
}
