package sqldb

import (
	"context"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
)

// checkWritable honours default_transaction_read_only, which lib/pq overrides
// with BEGIN READ WRITE. A database that has been read-only ever since Open is
// meant to be; one that has become so may be failing over, and is waited for.
func (db *DB) checkWritable(ctx context.Context, tx *sqlx.Tx, sever func()) error {
	defer time.AfterFunc(connectTimeout, sever).Stop() // as for BEGIN
	var setting string
	if err := tx.GetContext(ctx, &setting, `SHOW default_transaction_read_only`); err != nil {
		sever()
		return unavailable(ctx, err)
	}
	if setting != "on" {
		db.wasWritable.Store(true)
		return nil
	}
	_ = tx.Rollback() // the connection is dropped anyway
	sever()           // only a new session sees a change to the role or the database
	err := fmt.Errorf("%s is read-only, as default_transaction_read_only is on: "+
		"check the URL, or turn that setting off for the role or the database, or in PGOPTIONS", db.Location)
	if db.wasWritable.Load() {
		return unavailableError{err}
	}
	return errs.Refuse(err)
}
