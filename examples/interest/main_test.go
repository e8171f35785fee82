package main

import (
	_ "embed"
	"os"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/tranchetest"
)

//go:embed schema.sql
var schema string

func bank() tranchetest.Config {
	return tranchetest.Config{
		Job:    job,
		Params: map[string]string{"day": "2026-01-31"},
		Setup:  func(t testing.TB, db *sqlx.DB) { db.MustExecContext(t.Context(), schema) },
	}
}

func TestCreditsADayOnce(t *testing.T) {
	t.Parallel()
	rig := tranchetest.New(t, bank())
	_, err := rig.Run(t.Context())
	require.NoError(t, err)
	_, err = rig.Run(t.Context())
	require.ErrorIs(t, err, manager.ErrComplete)

	var balances, postings []int64
	require.NoError(t, rig.DB.SelectContext(t.Context(), &balances, `SELECT balance_cents FROM account ORDER BY id`))
	require.NoError(t, rig.DB.SelectContext(t.Context(), &postings, `SELECT cents FROM posting WHERE day = '2026-01-31' ORDER BY account_id`))
	assert.Equal(t, []int64{1000100, 36503650, 0, -50000, 100, 1050105}, balances)
	assert.Equal(t, []int64{100, 3650, 105}, postings)
}

func TestSurvivesCrashes(t *testing.T) {
	t.Parallel()
	config := bank()
	config.Database = tranchetest.Postgres(os.Getenv("TRANCHE_TEST_POSTGRES"))
	tranchetest.Crash(t, config)
}
