package ledger

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// reject stores rejects at the positions [from, to), and returns the instance's total.
func reject(t *testing.T, o Owner, from, to int64) (total int64) {
	var rejects []Reject
	for position := from; position < to; position++ {
		rejects = append(rejects, Reject{Position: position, Phase: tally.Write})
	}
	require.NoError(t, o.DB.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) (err error) {
		total, err = o.AddRejects(ctx, tx, "instance", rejects)
		return err
	}))
	return total
}

// anotherStep opens a step in o's database.
func anotherStep(t *testing.T, o Owner, instance, name string) Owner {
	_, err := o.Register(t.Context(), Launch{Instance: instance}, []Registration{{Name: name}})
	require.NoError(t, err)
	o.Step = testbed.Get[string](t, o.DB, `SELECT step_id FROM tranche_step WHERE instance_token = $1 AND step_name = $2`, instance, name)
	return restarted(t, o)
}

func TestEveryRejectIsListedOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, o Owner) {
		reject(t, o, 0, 500)
		reject(t, restarted(t, o), 499, 500) // an edited input reuses the position that ends a page
		assert.EqualValues(t, 503, reject(t, anotherStep(t, o, "instance", "then"), 0, 2))
		listed := 0
		for _, err := range o.Rejects(t.Context(), "instance") {
			require.NoError(t, err)
			listed++
		}
		assert.Equal(t, 503, listed)
	})
}
