package sqlite

import (
	"context"
	"errors"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

func (Dialect) MissingGrants(context.Context, *sqlx.Tx, sqldb.Needs) (sqldb.Grants, error) {
	return nil, nil
}

func (Dialect) GrantScript(string, string, []sqldb.MetaObject) (string, error) {
	return "", errs.Usage(errors.New("SQLite has no roles; leave out --role"))
}
