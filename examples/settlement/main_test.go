package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/tranchetest"
)

func TestPublishesTheSample(t *testing.T) {
	t.Parallel()
	result := tranchetest.Run(t, tranchetest.Config{Job: job, Params: map[string]string{"file": "settlement.txt"}})

	var published Totals
	require.NoError(t, result.DB.GetContext(t.Context(), &published, `SELECT count(*) AS payments, sum(cents) AS cents FROM payment`))
	assert.Equal(t, Totals{Payments: 20, Cents: 9025122}, published)
}

func TestPublishesNothingOfAFileThatDoesNotAddUp(t *testing.T) {
	t.Parallel()
	const payments = "H20260130SETTLEMENT\n" +
		"DP000000001000000004200000000015020260130\n" +
		"DP000000002000000004300000000025020260130\n"
	rig := tranchetest.New(t, tranchetest.Config{Job: job})
	for trailer, want := range map[string]string{
		"":                           "the file has 0 trailers",
		"T00000002000000000000401\n": "states 2 payments of 401 cents, but the file has 2 of 400",
		"T00000003000000000000400\n": "states 3 payments of 400 cents, but the file has 2 of 400",
	} {
		file := filepath.Join(t.TempDir(), "settlement.txt")
		require.NoError(t, os.WriteFile(file, []byte(payments+trailer), 0o600))
		rig.Launch.Params = map[string]string{"file": file}
		_, err := rig.Run(t.Context())
		assert.ErrorContains(t, err, want)
	}
	var published int
	require.NoError(t, rig.DB.GetContext(t.Context(), &published, `SELECT count(*) FROM payment`))
	assert.Zero(t, published)
}

func TestSurvivesCrashes(t *testing.T) {
	t.Parallel()
	tranchetest.Crash(t, tranchetest.Config{
		Job:      job,
		Params:   map[string]string{"file": "settlement.txt"},
		Database: tranchetest.Postgres(os.Getenv("TRANCHE_TEST_POSTGRES")),
	})
}
