package dialects_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestClassifyConstraints(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		testbed.Exec(t, db, `CREATE TABLE t (
			n integer PRIMARY KEY CHECK (n > 0), s text NOT NULL, parent integer REFERENCES t DEFERRABLE INITIALLY DEFERRED);
			INSERT INTO t VALUES (1, '', NULL)`)
		dbtest.AssertClasses(t, db, map[string]sqldb.Class{
			"INSERT INTO t VALUES (1, '', NULL)":     sqldb.BadData,
			"INSERT INTO t VALUES (-1, '', NULL)":    sqldb.BadData,
			"INSERT INTO t VALUES (2, NULL, NULL)":   sqldb.BadData,
			"INSERT INTO t VALUES ('two', '', NULL)": sqldb.BadData,
			"INSERT INTO t VALUES (2, '', 99)":       sqldb.BadData, // refused by COMMIT
			"INSERT INTO t (gone) VALUES (1)":        sqldb.Permanent,
			"INSERT INTO gone VALUES (1)":            sqldb.Permanent,
			"NOT SQL":                                sqldb.Permanent,
		})
	})
}

func TestOtherErrorsArePermanent(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		for _, own := range []error{errors.New("mine"), io.EOF, context.DeadlineExceeded} {
			err := db.Write(t.Context(), func(context.Context, sqldb.Tx) error { return own })
			assert.Equal(t, own, err)
			assert.Equal(t, sqldb.Permanent, sqldb.Classify(err))
		}
	})
}
