package ledger

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// load is a writer of the table t, alone in its instance. Its step is closed.
type load struct {
	Writer
	t     *testing.T
	owner Owner
}

func newLoad(t *testing.T, o Owner, mode Mode) load {
	instance := NewID()
	o = anotherStep(t, o, instance, "load")
	mustFence(t, o)
	return load{Writer{Step: o.Step, Instance: instance, Execution: o.Epoch, Table: "t", Mode: mode, Wrote: true}, t, o}
}

func (l load) write(fn func(context.Context, sqldb.Tx) error) error {
	return l.owner.DB.Write(l.t.Context(), fn)
}

func (l load) take(fresh bool) error {
	return l.write(func(ctx context.Context, tx sqldb.Tx) error { return l.Take(ctx, tx, Table{Name: l.Table}, fresh) })
}

func (l load) finish() error {
	return l.write(func(ctx context.Context, tx sqldb.Tx) error { return l.Finish(ctx, tx, Table{Name: l.Table}) })
}

func (l load) renew(lease time.Duration) {
	require.NoError(l.t, l.write(func(ctx context.Context, tx sqldb.Tx) error {
		return RenewWriters(ctx, tx, l.Instance, l.Execution, lease)
	}))
}

func TestATableIsBusyWhileItsWriterIsLiveOrItsStepIsOpen(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		first, rival := newLoad(t, o, Append), newLoad(t, o, Truncate)
		require.NoError(t, first.take(true))
		first.renew(time.Hour)
		assert.ErrorAs(t, rival.take(true), new(*BusyError), "live")
		assert.NoError(t, newLoad(t, o, Append).take(true), "appends share a table")

		earlier := first
		earlier.Execution--
		earlier.renew(0)
		assert.ErrorAs(t, rival.take(true), new(*BusyError), "the lease is not an earlier execution's to give up")

		first.renew(0)
		mustUpdate(t, first.owner, setState(Open))
		assert.ErrorAs(t, rival.take(true), new(*BusyError), "open")
		mustFence(t, first.owner)
		assert.NoError(t, rival.take(true))
	})
}

func TestAWriterIsOvertakenOnlyByALaterOneThatHasWritten(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		first, staged := newLoad(t, o, Upsert), newLoad(t, o, Truncate)
		staged.Wrote = false
		require.NoError(t, errors.Join(newLoad(t, o, Truncate).take(true), first.take(true), staged.take(true)))
		require.NoError(t, first.take(false))

		require.NoError(t, staged.finish())
		assert.ErrorAs(t, first.take(false), new(*OvertakenError), "its restart has kept its place")
		assert.ErrorAs(t, first.finish(), new(*OvertakenError))
	})
}

func TestAFinishKeepsTheWritersThatMayStillGoOn(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		running, quick := newLoad(t, o, Append), newLoad(t, o, Append)
		require.NoError(t, errors.Join(running.take(true), quick.take(true), quick.finish()))
		running.renew(time.Hour)
		assert.ErrorAs(t, newLoad(t, o, Truncate).take(true), new(*BusyError))
	})
}

func TestWritersOfOneTableOrItsPartitionTakeItOneAtATime(t *testing.T) {
	t.Parallel()
	o := openedStep(t, testbed.Postgres(t))
	for _, table := range []Table{{Name: "t"}, {Name: "partition", Parents: []string{"t"}}} {
		first, rival := newLoad(t, o, Truncate), newLoad(t, o, Truncate)
		require.NoError(t, first.write(func(ctx context.Context, tx sqldb.Tx) error {
			require.NoError(t, first.Take(ctx, tx, Table{Name: "t"}, true))
			err := rival.write(func(ctx context.Context, tx sqldb.Tx) error {
				return errors.Join(tx.Run(ctx, `SET LOCAL lock_timeout = 1`), rival.Take(ctx, tx, table, true))
			})
			assert.True(t, lockTimedOut(err), "%s: %v", table.Name, err)
			return nil
		}))
	}
}

func TestAFileIsLoadedWhileItsChunksCanCommitAndOnceOneHas(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		l, all := newLoad(t, o, Append), []File{{Path: "a"}, {Path: "b"}, {Path: "c"}, {Path: "d"}}
		addFiles := func(ctx context.Context, tx sqldb.Tx) error { return l.AddFiles(ctx, tx, all) }
		loaded := func() (paths []string) {
			files, err := sqldb.View(t.Context(), o.DB, func(ctx context.Context, tx sqldb.Tx) ([]LoadedFile, error) {
				return LoadedFiles(ctx, tx, Table{Name: "t"}, all)
			})
			require.NoError(t, err)
			for _, f := range files {
				paths = append(paths, f.Path)
			}
			return paths
		}
		mustUpdate(t, l.owner, func(ctx context.Context, tx sqldb.Tx, step *Step) error {
			step.State = Open
			return errors.Join(addFiles(ctx, tx),
				BeginFile(ctx, tx, l.Step, "", "a", 0), BeginFile(ctx, tx, l.Step, "a", "b", 10), BeginFile(ctx, tx, l.Step, "b", "c", 20))
		})
		assert.Equal(t, []string{"a", "b", "c"}, loaded(), "its manager is dead, but has sent chunks")

		require.NoError(t, commitChunk(t.Context(), l.owner, 2))
		mustFence(t, l.owner)
		assert.Equal(t, []string{"b"}, loaded())
		require.NoError(t, l.write(addFiles))
		assert.Equal(t, []string{"b"}, loaded(), "after a restart")

		require.NoError(t, l.take(true))
		l.renew(time.Hour)
		assert.Equal(t, []string{"a", "b", "c", "d"}, loaded(), "its manager is live")
	})
}
