package sqldb

import (
	"context"
	"sync"
)

// A Watch follows a series of transactions, to tell what holds them up. It sends a
// query at the start of each, so they cannot SET TRANSACTION.
type Watch struct {
	mu sync.Mutex
	// db and session are those of the open transaction, if there is one.
	db      *DB
	session int64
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
	db, session := w.db, w.session
	w.mu.Unlock()
	if db == nil {
		return "", nil
	}
	return db.Dialect.BlockerOf(ctx, db, session)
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
	session, err := tx.DB.Dialect.Session(ctx, tx)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.db, w.session = tx.DB, session
	return err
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
