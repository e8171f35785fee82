package query

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestReadersQueueForTheConnectionsThatTheSourceAllows(t *testing.T) {
	t.Parallel()
	admin := testbed.Postgres(t)
	role, login := testbed.Role(t, admin)
	_, err := testbed.Open(t, admin).Pool().ExecContext(t.Context(), "ALTER ROLE "+sqldb.Quote(role)+" CONNECTION LIMIT 1")
	require.NoError(t, err)
	s, err := Source{URL: login, SQL: "SELECT 1 AS id", Key: []string{"id"}}.open(t.Context(), nil)
	require.NoError(t, err)
	defer s.Close()
	second := make(chan error, 1)
	require.NoError(t, s.inTx(t.Context(), func(context.Context, *sqlx.Tx) error {
		go func() { second <- s.inTx(t.Context(), func(context.Context, *sqlx.Tx) error { return nil }) }()
		assert.Eventually(t, func() bool { return s.reader.Pool().Stats().WaitCount > 0 }, 20*time.Second, time.Millisecond)
		return nil
	}))
	require.NoError(t, <-second)
	assert.Eventually(t, func() bool { return s.reader.Pool().Stats().MaxOpenConnections == 0 }, time.Minute, 10*time.Millisecond, "more are asked for later")
}

func TestAReaderThatIsKeptWaitingSaysWhy(t *testing.T) {
	t.Parallel()
	s, err := Source{URL: testbed.Postgres(t), SQL: "SELECT 1 AS id", Key: []string{"id"}}.open(t.Context(), nil)
	require.NoError(t, err)
	defer s.Close()
	var log strings.Builder
	ctx := jobctx.With(t.Context(), jobctx.Scope{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	require.NoError(t, s.inTx(ctx, func(context.Context, *sqlx.Tx) error {
		if log.Len() > 0 {
			return nil
		}
		return &pq.Error{Code: "53300", Message: "too many connections"}
	}))
	assert.Regexp(t, "WARN.*cannot read the query for now.*too many connections", log.String())
}

func TestAURLOfADialectThatIsNotLinkedNamesItsImport(t *testing.T) {
	err := Probe(t.Context(), Source{URL: "mariadb://app:hunter@db.example/shop", Table: "t"}, nil)
	require.ErrorContains(t, err, `tranche/ext/mysql"`)
	require.NotContains(t, err.Error(), "hunter")
}
