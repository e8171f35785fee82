package compat

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/restart"
	"github.com/tranche/tranche/schema"
)

const checksumsName = "migrations.sha256"

func versions(t *testing.T) []string {
	folders, err := filepath.Glob("testdata/v*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	return folders
}

func read(t *testing.T, path ...string) []byte {
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return content
}

func migrationChecksums(t *testing.T) (lines []string) {
	names, err := fs.Glob(schema.Files(), "*/*.sql")
	require.NoError(t, err)
	for _, name := range names {
		text, err := fs.ReadFile(schema.Files(), name)
		require.NoError(t, err)
		lines = append(lines, fmt.Sprintf("%x  %s", sha256.Sum256(text), name))
	}
	return lines
}

func TestReleasedMigrationsNeverChange(t *testing.T) {
	var pinned []string
	for _, folder := range versions(t) {
		pinned = append(pinned, strings.Split(strings.TrimSpace(string(read(t, folder, checksumsName))), "\n")...)
	}
	current := migrationChecksums(t)
	assert.Subset(t, current, pinned, "databases have applied that migration as it was; put the change in a new one")
	assert.Subset(t, pinned, current, "a new migration needs new fixtures; see this package's comment")
}

func TestEarlierVersionsAreResumed(t *testing.T) {
	t.Parallel()
	for _, folder := range versions(t) {
		for name, chunksSurvive := range map[string]bool{"messages lost": false, "messages delivered": true} {
			t.Run(filepath.Base(folder)+"/"+name, func(t *testing.T) {
				t.Parallel()
				testbed.EachDatabase(t, func(t *testing.T, url string) { resume(t, url, folder, chunksSurvive) })
			})
		}
	}
}

func resume(t *testing.T, url, folder string, chunksSurvive bool) {
	address, err := dialects.ParseAddress(url)
	require.NoError(t, err)
	files := filepath.Join(folder, address.Dialect.Name())
	r := newRig(t, url, string(read(t, files, "database.sql")))
	all := launches(folder)
	r.requireHalfFinished(len(all))
	for _, l := range all {
		r.checkReply(read(t, files, l.name+".reply"))
		if chunksSurvive {
			r.checkChunk(l, read(t, files, l.name+".chunk"))
		}
	}
	for i, l := range all {
		config := r.config(l, 7)
		if dead := int64(2*i + 2); chunksSurvive { // by its stored launch, where the other case is the same command again
			base := manager.Config{Repo: r.repo, NATS: r.conn, Logger: r.logger()}
			if l.job == "load" {
				base.Params = map[string]string{"file": l.params["file"]}
			}
			config, err = restart.Config(t.Context(), base, allJobs(), dead)
			require.NoError(t, err)
		}
		m, err := manager.New(config)
		require.NoError(t, err)
		result, err := m.Run(t.Context())
		require.NoError(t, err, l.name)
		assert.Equal(t, manager.Result{
			Job: l.job, Instance: int64(i + 1), Execution: int64(2*len(all) + i + 1), Status: "COMPLETED",
			Read: records, Written: records - 3, Rejected: 3,
		}, result)
		r.checkTable(l.name)
	}
	assert.Equal(t, slices.Repeat([]int{4, 74, 94}, len(all)), testbed.Query[int](t, r.db, `SELECT position FROM tranche_rejects ORDER BY instance_token, position`))
	assert.Equal(t, slices.Repeat([]string{"STOPPED", "FAILED", "COMPLETED"}, len(all)),
		testbed.Query[string](t, r.db, `SELECT status FROM batch_job_execution ORDER BY job_instance_id, job_execution_id`))
}

// requireHalfFinished makes sure that the fixture has all that is hard to resume.
func (r *rig) requireHalfFinished(instances int) {
	for what, query := range map[string]string{
		"a watermark and a carried span": `tranche_step WHERE state = 'open' AND watermark = 20 AND checkpoint LIKE '%"carried":[{"start":30,"count":30,%'`,
		"an unfolded chunk":              `tranche_chunk WHERE position = 70`,
		"a reject":                       `tranche_reject WHERE position = 4`,
		"a dead manager":                 `tranche_execution JOIN batch_job_execution USING (job_execution_id) WHERE status = 'STARTED' AND lease_until = 1`,
	} {
		require.Equal(r.t, instances, testbed.Get[int](r.t, r.db, `SELECT count(*) FROM `+query), what)
	}
}

// checkReply requires that a reply reports just what the ledger has.
func (r *rig) checkReply(message []byte) wire.Reply {
	reply, err := wire.DecodeReply(message)
	require.NoError(r.t, err)
	require.Len(r.t, reply.Committed, 1, "%s", message)
	commit := reply.Committed[0]
	assert.Equal(r.t, commit.Digest, testbed.Get[checkpoint.Digest](r.t, r.db,
		`SELECT digest FROM tranche_chunk WHERE step_id = $1 AND epoch = $2 AND seq = $3`, reply.Step, reply.Epoch, commit.Seq))
	return reply
}

// checkChunk has this version's worker commit an earlier version's chunk.
func (r *rig) checkChunk(l launch, message []byte) {
	answer := r.deliver(l.job, message)
	reply := r.checkReply(answer.Data)
	assert.Equal(r.t, fmt.Sprintf("tranche.replies.%s.%d", reply.Step, reply.Epoch), answer.Subject)
	assert.Equal(r.t, 10, testbed.Get[int](r.t, r.db, `SELECT written FROM tranche_chunk WHERE step_id = $1 AND position = 20`, reply.Step))
}

func (r *rig) checkTable(table string) {
	const recurs = 47
	var want []string
	for id := int64(1); id <= records; id++ {
		replaced := false
		for later := id + recurs; table == "upserted" && later <= records; later += recurs {
			replaced = replaced || !bad(later)
		}
		if e := entryOf(id); !bad(id) && !replaced {
			want = append(want, fmt.Sprintf("%d|%s|%d|%s", id, e.Owner, e.Amount, e.Day.Format(time.DateOnly)))
		}
	}
	day := testbed.Pick(r.db, `to_char(day::timestamptz AT TIME ZONE 'UTC', 'YYYY-MM-DD')`, `substr(day, 1, 10)`)
	if testbed.IsPostgres(r.db) && table != "typed" && table != "keyed" && table != "named" {
		day = `to_char(day, 'YYYY-MM-DD')`
	}
	assert.Equal(r.t, want, testbed.Query[string](r.t, r.db, `SELECT id || '|' || owner || '|' || amount || '|' || `+day+` FROM `+table+` ORDER BY id`), table)
}
