package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAStepThatStartsOverForgetsItsOwnWorkAndNoOther(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		sibling := anotherStep(t, o, "instance", "sibling")
		for _, each := range []Owner{o, sibling} {
			require.NoError(t, commitChunk(t.Context(), each, 1))
			reject(t, each, 0, 2)
			testbed.Exec(t, o.DB, `CREATE TABLE tranche_stage_`+each.Step+` (n integer)`)
			testbed.Exec(t, o.DB, `INSERT INTO tranche_part VALUES ($1, 0, 'staged')`, each.Step)
		}
		mustFence(t, o)

		assert.Zero(t, mustUpdate(t, o, StartOver).Checkpoint.V.Records())
		assert.EqualValues(t, 10, writtenSoFar(t, o))
		assert.EqualValues(t, 3, reject(t, sibling, 2, 3))
		assert.Equal(t, []string{sibling.Step}, testbed.Query[string](t, o.DB, `SELECT step_id FROM tranche_part`))
		assert.Equal(t, []string{"tranche_stage_" + sibling.Step}, testbed.Query[string](t, o.DB, testbed.Pick(o.DB,
			`SELECT tablename FROM pg_tables WHERE tablename LIKE 'tranche_stage%'`,
			`SELECT name FROM sqlite_schema WHERE name LIKE 'tranche_stage%'`)))
	})
}

func TestForgettingAnInstanceLeavesTheOthers(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		over := anotherStep(t, o, "over", "step")
		require.NoError(t, commitChunk(t.Context(), o, 1))
		require.NoError(t, o.Forget(t.Context(), "over"))
		assert.ErrorIs(t, commitChunk(t.Context(), over, 1), ErrNoStep)
		assert.ErrorIs(t, commitChunk(t.Context(), o, 1), ErrCommitted)
	})
}
