package history

import (
	"crypto/md5"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestInstancesOfSpringBatch5And6AreFound(t *testing.T) {
	const (
		five      = "file={value=a, type=class java.lang.String, identifying=true};"
		six       = "JobParameter{name='file', value=a, type=class java.lang.String, identifying=true}"
		sixRun1   = six + "JobParameter{name='run.id', value=1, type=class java.lang.Long, identifying=true}"
		fiveRun2  = five + "run.id={value=2, type=class java.lang.Long, identifying=true};"
		springIDs = 1000
	)
	keyOf := func(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }
	eachHistory(t, func(t *testing.T, h History) {
		id := 0
		ranBySpring := func(job, text string, status Status) {
			id += springIDs // clear of those that SQLite gives next
			testbed.Exec(t, h.DB, `INSERT INTO batch_job_instance VALUES ($1, 0, $2, $3)`, id, job, keyOf(text))
			testbed.Exec(t, h.DB, `INSERT INTO batch_job_execution (job_execution_id, job_instance_id, create_time, status) VALUES ($1, $1, '2001-01-01 00:00:00', $2)`, id, status)
		}
		for _, c := range []struct {
			job  string
			ran  map[string]Status
			want error
		}{
			{"completed by 5", map[string]Status{five: Completed}, errs.ErrComplete},
			{"completed by 6", map[string]Status{six: Completed}, errs.ErrComplete},
			{"failed in 6", map[string]Status{six: Failed}, errs.ErrRefused},
			{"failed in 5, completed by 6", map[string]Status{five: Failed, six: Completed}, errs.ErrComplete},
			{"abandoned in 5, failed in 6", map[string]Status{five: Abandoned, six: Failed}, errs.ErrRefused},
			{"abandoned in 6", map[string]Status{six: Abandoned}, nil},
		} {
			for text, status := range c.ran {
				ranBySpring(c.job, text, status)
			}
			r := loadOf("a", "")
			r.Job = c.job
			_, err := h.Begin(t.Context(), r)
			require.ErrorIs(t, err, c.want, c.job)
		}

		ranBySpring("load", six, Completed)
		ranBySpring("load", sixRun1, Completed)
		again := loadOf("a", "")
		again.Again = true
		assert.Equal(t, keyOf(fiveRun2), testbed.Get[string](t, h.DB, `SELECT job_key FROM batch_job_instance WHERE job_instance_id = $1`, started(t, h, again).Instance))
	})
}
