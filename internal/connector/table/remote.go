package table

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/sqldb"
)

// remote is a Writer whose rows go to another server. The ledger knows the table's writers
// and files all the same.
type remote struct {
	connector.Sink
	writer Writer
}

func (w Writer) remote() remote { return remote{w.Remote.Server.Sink(*w.Remote, w.Columns), w} }

// remoteTarget cannot be read, so it is never taken to be empty or to have been replaced.
func remoteTarget(name string) *Target {
	return targetOf(&sqldb.Table{Name: name, Unreadable: true, Lineage: sqldb.Lineage{Name: name}})
}

// open calls the sink's Prepare or Resume.
func (r remote) open(ctx context.Context, step *chunk.Control, open func(connector.Sink, context.Context, *chunk.Control) error) error {
	s, err := r.writer.open(step)
	if err != nil {
		return err
	}
	target := remoteTarget(s.Name)
	if err := s.Entry(ctx, step, target.Name).Take(ctx, s.tx, target.Table, s.isFresh(ctx)); err != nil {
		return err
	}
	if err := open(r.Sink, ctx, step); err != nil {
		return err
	}
	return s.opened(ctx, target)
}

func (r remote) finish(ctx context.Context, step *chunk.Control) error {
	s, err := r.writer.open(step)
	if err == nil {
		err = r.Finish(ctx, step)
	}
	if err != nil {
		return err
	}
	entry := s.Entry(ctx, step, s.Name)
	if err := entry.DropLeftOutFiles(ctx, s.tx); err != nil {
		return err
	}
	return entry.Finish(ctx, s.tx, remoteTarget(s.Name).Table)
}

// Describe returns the writer's table, or nil if it is yet to be created. db may be nil, for a
// database that does not exist yet.
func (w Writer) Describe(ctx context.Context, db *sqldb.DB) (*sqldb.Table, error) {
	switch {
	case w.Remote != nil:
		return w.Remote.Server.Describe(ctx, *w.Remote)
	case db == nil:
		return nil, nil
	}
	return sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) (*sqldb.Table, error) { return tx.Describe(ctx, w.Name) })
}

// CanonicalName returns one text for all the ways to name the writer's table.
func (w Writer) CanonicalName(ctx context.Context, db *sqldb.DB) (string, error) {
	if w.Remote != nil {
		return w.Name, nil
	}
	return sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) (string, error) {
		return db.Dialect.CanonicalName(ctx, tx, w.Name)
	})
}
