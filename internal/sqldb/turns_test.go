package sqldb

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATurnIsAwaitedButNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		await := func(turns Turns) (done func(), waited time.Duration) {
			began := time.Now()
			return turns.Await(t.Context()), time.Since(began)
		}
		turns := make(Turns, 1)
		first, waited := await(turns)
		assert.Zero(t, waited)
		time.AfterFunc(time.Millisecond, first)
		second, waited := await(turns)
		assert.Equal(t, time.Millisecond, waited)
		third, waited := await(turns)
		assert.Equal(t, turnWait, waited)

		third()
		assert.Len(t, turns, 1, "whoever went out of turn has none to give back")
		second()
		assert.Empty(t, turns)
		_, waited = await(nil)
		assert.Zero(t, waited)
	})
}

func TestOnThisMachine(t *testing.T) {
	for source, want := range map[string]bool{
		"postgres://localhost/d": true, "postgres://127.0.0.1:5433/d": true, "postgres://[::1]/d": true, "postgres:///d?host=/run/postgresql": true,
		"postgres://db.example/d": false, "postgres://192.0.2.1/d": false, "tranche.db": false,
	} {
		address, err := ParseAddress(source)
		require.NoError(t, err)
		assert.Equal(t, want, address.OnThisMachine(), source)
	}
}
