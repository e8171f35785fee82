package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/tranchetest"
)

func TestImportsTheSample(t *testing.T) {
	t.Parallel()
	result := tranchetest.Run(t, tranchetest.Config{Job: job, Params: map[string]string{"file": "customers.csv"}})

	assert.EqualValues(t, 195, result.Written)
	assert.EqualValues(t, 5, result.Filtered)
	var customer Customer
	require.NoError(t, result.DB.GetContext(t.Context(), &customer, `SELECT name, email FROM customer WHERE id = 'CD18A669A'`))
	assert.Equal(t, "Tujun Hamifi", customer.Name)
	assert.Equal(t, "tujun.hamifi@example.com", customer.Email)
}

func TestGoesOnWhenABadLineIsMended(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "customers.csv")
	save := func(email string) {
		require.NoError(t, os.WriteFile(file, []byte("Customer Id,First Name,Last Name,Company,Country,Email,Subscription Date\n"+
			"C1,Mika,Solve,,Chile,mika@example.com,2024-01-31\n"+
			"C2,Loba,Norri,,Kenya,"+email+",2024-02-29\n"), 0o600))
	}
	rig := tranchetest.New(t, tranchetest.Config{Job: job, Params: map[string]string{"file": file}})

	save("loba at example.com")
	_, err := rig.Run(t.Context())
	require.ErrorContains(t, err, `line 3: email "loba at example.com"`)

	save("loba@example.com")
	result, err := rig.Run(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 2, result.Written)
}

func TestSurvivesCrashes(t *testing.T) {
	t.Parallel()
	tranchetest.Crash(t, tranchetest.Config{
		Job:      job,
		Params:   map[string]string{"file": "customers.csv"},
		Database: tranchetest.Postgres(os.Getenv("TRANCHE_TEST_POSTGRES")),
	})
}
