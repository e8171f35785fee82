package manager_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestHeartbeatsDoNotHoldOffAStallForEver(t *testing.T) {
	t.Parallel()
	var opens atomic.Int64
	slowToFail := step{Open: func(context.Context) (func(), error) {
		if opens.Add(1) > 12 {
			return nil, errors.New("the stall is long overdue")
		}
		time.Sleep(time.Second) // long enough for a heartbeat
		return nil, chunk.Retry(errors.New("the service is away"))
	}}
	for name, c := range map[string]struct {
		step    step
		rate    float64
		trouble func(*testing.T, *enginetest.Rig)
	}{
		"Open keeps failing": {step: slowToFail, trouble: func(*testing.T, *enginetest.Rig) {}},
		"each turn of the rate meets an outage": {rate: 10, trouble: func(t *testing.T, r *enginetest.Rig) {
			testbed.Exec(t, r.DB, `
				CREATE FUNCTION away() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE USING ERRCODE = '08001'; END $$;
				CREATE TRIGGER away BEFORE INSERT ON numbers EXECUTE FUNCTION away()`)
		}},
		"each turn of the rate meets a lock": {rate: 10, trouble: func(t *testing.T, r *enginetest.Rig) { holdNumbers(t, r) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := enginetest.New(t, testbed.Postgres(t))
			c.trouble(t, r)
			_, err := r.Run(enginetest.Job(c.step), tuning{StallTimeout: 3 * time.Second, Rate: c.rate})
			require.ErrorContains(t, err, "no progress for 3s")
		})
	}
}
