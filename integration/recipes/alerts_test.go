package recipes

import (
	"encoding/json"
	"strconv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// verdict is what status --within prints.
type verdict struct{ State, Error string }

func alerts(s *site) {
	const prices = `SELECT * FROM prices`
	hook := s.newHook()
	parse := func(output string) (v verdict) {
		require.NoError(s.t, json.Unmarshal([]byte(output), &v))
		return v
	}
	// night also requires the job to have posted its result, once.
	night := func(name string, kills ...kill) result {
		s.t.Helper()
		printed, exit := s.run(name, "nightly", kills...)
		posts := hook.take()
		require.Len(s.t, posts, 1)
		var posted result
		require.NoError(s.t, json.Unmarshal([]byte(posts[0].body), &posted))
		assert.Equal(s.t, printed, posted)
		assert.Equal(s.t, "prices", posted.Job)
		assert.Equal(s.t, strconv.Itoa(exit), posts[0].exit)
		return posted
	}
	morning := func(name string) verdict {
		s.t.Helper()
		return parse(s.play(s.advance(name, "morning_check")))
	}
	// A job that is killed in mid-run posts nothing, so the check is all that tells of it.
	s.afterKill = func(m moment) {
		if posts := hook.take(); m == opening || m == finishing {
			assert.Empty(s.t, posts)
			s.await("the end of the dead job's lease", func() bool {
				state := parse(s.play(line{command: "morning_check", exit: 1})).State
				require.Contains(s.t, []string{"running", "killed"}, state)
				return state == "killed"
			})
		}
	}

	assert.Equal(s.t, "never_ran", morning("Beforehand").State)

	assert.Equal(s.t, "COMPLETED", night("Monday", at(launching, 1), workerAtChunk(2)).Status)
	assert.Equal(s.t, "completed", morning("Monday").State)
	s.holds(prices, s.records("monday.csv"))

	assert.Contains(s.t, night("Tuesday", at(opening, 1)).Error, "prices.csv line 25")
	v := morning("Tuesday")
	assert.Equal(s.t, "failed", v.State)
	assert.Contains(s.t, v.Error, "prices.csv line 25")
	s.holds(prices, s.records("monday.csv"))

	night("Wednesday", at(reporting, 1))
	assert.Contains(s.t, night("Wednesday").Skipped, "already completed")
	morning("Wednesday")
	s.holds(prices, s.records("tuesday.csv"))

	for _, refusal := range []struct{ night, cause string }{{"Thursday", "no such file"}, {"Friday", "currency"}} {
		assert.Contains(s.t, night(refusal.night).Error, refusal.cause)
		v = morning(refusal.night)
		assert.Equal(s.t, "refused", v.State)
		assert.Contains(s.t, v.Error, refusal.cause)
		s.holds(prices, s.records("tuesday.csv"))
	}

	night("Saturday")
	s.holds(prices, s.records("monday.csv"))
	assert.Equal(s.t, "too_old", morning("Sunday").State)
	s.neverStoredOrPrinted(hook.token)
}
