package sqldb_test

import (
	"context"
	"io"
	"testing"

	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/dbtest"
)

func TestRetry(t *testing.T) {
	deadlock, duplicate := &pq.Error{Code: "40P01"}, &pq.Error{Code: "23505"}
	for _, last := range []error{nil, duplicate, io.EOF} {
		script := []error{deadlock, &pq.Error{Code: "57P03"}, last}
		err := sqldb.Retry(t.Context(), func() (err error) {
			err, script = script[0], script[1:]
			return err
		})
		assert.Equal(t, last, err)
		assert.Empty(t, script)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	assert.Equal(t, deadlock, dbtest.Finish(t, func() error {
		return sqldb.Retry(ctx, func() error { cancel(); return deadlock })
	}))
}
