package sqldb

import (
	"context"
	"math/rand/v2"
	"sync"
)

// A Watch follows a series of transactions, to tell what holds them up. Each starts by
// taking a lock that marks it, so they cannot SET TRANSACTION.
type Watch struct {
	mu sync.Mutex
	// db and mark are those of the open transaction, if there is one.
	db   *DB
	mark int64
	// failure is that of the last transaction, if trying again could help.
	failure error
}

type watchKey struct{}

// Follow returns a context whose transactions w follows.
func (w *Watch) Follow(ctx context.Context) context.Context {
	return context.WithValue(ctx, watchKey{}, w)
}

// Failure returns the last transaction's error, if that is transient.
func (w *Watch) Failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

// Blocker describes the session whose lock the open transaction is waiting for, or
// returns "". Its context must not be one that w follows.
func (w *Watch) Blocker(ctx context.Context) (string, error) {
	w.mu.Lock()
	db, mark := w.db, w.mark
	w.mu.Unlock()
	if db == nil {
		return "", nil
	}
	return db.Dialect.BlockerOf(ctx, db, mark)
}

func watchOf(ctx context.Context) *Watch {
	w, _ := ctx.Value(watchKey{}).(*Watch)
	return w
}

// began and ended do nothing on a nil Watch.
func (w *Watch) began(ctx context.Context, tx Tx) error {
	if w == nil {
		return nil
	}
	mark := -1 - rand.Int64() // it need only differ from other keys, which are positive
	w.mu.Lock()
	w.db, w.mark = tx.DB, mark
	w.mu.Unlock()
	return tx.Queue(ctx, tx.DB.Dialect.Lock("$1", Shared), mark)
}

func (w *Watch) ended(err error) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.db, w.failure = nil, nil; Classify(err).Transient() {
		w.failure = err
	}
}
