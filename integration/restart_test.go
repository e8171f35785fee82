package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/exact"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestFault01FailedChunkIsRedoneOnRestart(t *testing.T) {
	t.Parallel()
	for _, chunk := range []int{3, 18, 20} {
		t.Run(fmt.Sprint("chunk ", chunk), func(t *testing.T) {
			local(t, func(t *testing.T, r *rig) {
				records, id := r.input(200), chunk*10-5
				allow := r.refuse(id, "not today")
				failure := r.load().exits(failed)
				assert.Contains(t, failure.Error, fmt.Sprintf("records.csv line %d", id+1))
				assert.Contains(t, failure.Error, "not today")
				assert.EqualValues(t, r.rows(), failure.Written)

				allow()
				r.exact(r.tranche("restart"), records)
				assert.Equal(t, []string{"FAILED", "COMPLETED"}, r.statuses())
				r.load().exits(alreadyComplete)
			})
		})
	}
}

func TestFault02GapSurvivesNewChunkSizesAndAKill(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(200)
		fifth, tenth := r.gate(atProcess, 45, hold), r.gate(atProcess, 95, hold)
		first := r.run(unshared)
		r.awaitRows(180)
		fifth.set("chunk 5 is broken")
		tenth.set("chunk 10 is broken")
		assert.Contains(t, first.exits(failed).Error, "chunk 5 is broken")

		fifth.open()
		tenth.set(hold)
		second := r.run(unshared, "--chunk-size=3")
		r.awaitRows(197)
		second.Kill()

		tenth.open()
		r.exact(r.run("--chunk-size=7"), records)
		assert.Equal(t, []string{"FAILED", "FAILED", "COMPLETED"}, r.statuses())
	})
}

// failOnLine26 loads an input whose record 25 is unreadable.
func failOnLine26(r *rig) []record {
	records := exact.Numbered(200)
	r.write(inputFile, strings.Replace(csv(records), "\n25,", "\ntwenty-five,", 1))
	failure := r.load().exits(failed)
	for _, part := range []string{"records.csv line 26", `column "id"`, "twenty-five"} {
		assert.Contains(r.t, failure.Error, part)
	}
	return records
}

func TestFault03MendedLineIsAccepted(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := failOnLine26(r)
		r.write(inputFile, csv(records))
		assert.EqualValues(t, 1, r.exact(r.load(), records).Instance)
	})
}

func TestFault03DeletedLineIsAccepted(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := slices.Delete(failOnLine26(r), 24, 25)
		r.write(inputFile, csv(records))
		assert.EqualValues(t, 1, r.exact(r.load(), records).Instance)
	})
}

func TestFault03AlteredCommittedLineIsRefused(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := failOnLine26(r)
		before := r.rows()
		for _, id := range []int{1, r.number(`SELECT max(id) FROM records`)} {
			altered := slices.Clone(records)
			altered[id-1].Name = "altered"
			r.write(inputFile, csv(altered))
			assert.Contains(t, r.load().exits(refused).Error, "already committed")
			assert.Equal(t, before, r.rows())
		}
		r.write(inputFile, csv(records))
		r.exact(r.load(), records)
	})
}

func TestFault20StatusShowsTheLatestCauseAndHistoryKeepsTheFirst(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		r.input(50)
		gate := r.gate(atProcess, 25, "cause A")
		r.run().exits(failed)
		gate.set("cause B")
		r.run().exits(failed)

		latest, first := r.tranche("status").exits(completed), r.tranche("status", "1").exits(completed)
		assert.Equal(t, []string{"FAILED", "FAILED"}, []string{first.Status, latest.Status})
		assert.Contains(t, latest.Error, "cause B")
		assert.NotContains(t, latest.Error, "cause A")
		assert.Contains(t, first.Error, "cause A")
	})
}

func TestFault24OnlyAFailedFinishIsRepeated(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(100)
		finish := r.gate(atFinish, every, "the index is broken")
		assert.Contains(t, r.run().exits(failed).Error, "the index is broken")
		assert.Equal(t, 100, r.rows())

		finish.set(note)
		prepared, processed := r.gate(afterPrepare, every, note), r.gate(atProcess, every, note)
		r.exact(r.run(), records)
		assert.Empty(t, prepared.arrivals())
		assert.Empty(t, processed.arrivals())
		assert.Len(t, finish.arrivals(), 2)
	})
}

func TestFault27InstanceIgnoresOrderFolderAndTimeZone(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(50)
		gate := r.gate(atProcess, 25, "not yet")
		r.env = append(r.env, "TZ=Pacific/Auckland")
		first := r.run("file="+inputFile, "day=2026-03-29", "cutoff=2026-03-29T02:30:00").exits(failed)

		gate.open()
		r.dir, r.env = r.path("elsewhere"), append(r.env, "TZ=America/Los_Angeles")
		require.NoError(t, os.Mkdir(r.dir, 0o700))
		second := r.exact(r.run("cutoff=2026-03-29T02:30:00", "day=2026-03-29", "file=../"+inputFile), records)
		assert.Equal(t, first.Instance, second.Instance)
	})
}

func TestFault28LedgerDecidesAfterTheTargetIsPutBack(t *testing.T) {
	t.Parallel()
	r, repository := newRig(t, testbed.Postgres(t)), testbed.SQLite(t)
	r.env = append(r.env, "TRANCHE_DB="+repository, "TRANCHE_TARGET="+r.url)
	records := r.input(200)
	failAt := func(id int) {
		allow := r.refuse(id, "not yet")
		r.load("--window=1").exits(failed)
		allow()
	}
	failAt(55)
	tables := testbed.Query[string](t, r.db, `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`)
	r.exec(`CREATE SCHEMA backup`)
	for _, table := range tables {
		r.exec(fmt.Sprintf(`CREATE TABLE backup.%s AS TABLE public.%[1]s`, table))
	}
	failAt(155)
	require.GreaterOrEqual(t, r.rows(), 150)
	for _, table := range tables {
		r.exec(fmt.Sprintf(`DELETE FROM public.%s; INSERT INTO public.%[1]s TABLE backup.%[1]s`, table))
	}
	require.Less(t, r.rows(), 150)

	res := r.load().exits(completed)
	got, err := exact.Take(t.Context(), r.db, "records", testbed.Open(t, repository), res.Instance)
	require.NoError(t, err)
	assert.Equal(t, exact.Expect(records, 0, 0), got)
	assert.EqualValues(t, 200, res.Written)
}

// halfLoad leaves a load failed halfway, with the cause removed.
func halfLoad(r *rig, args ...string) {
	allow := r.refuse(105, "not yet")
	r.load(append(args, "--window=1")...).exits(failed)
	allow()
	require.GreaterOrEqual(r.t, r.rows(), 100)
}

func TestFault29DroppedTableIsRefused(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		r.input(200)
		halfLoad(r)
		r.exec(`DROP TABLE records`)
		assert.Regexp(t, `table .*records.* dropped`, r.load().exits(refused).Error)

		r.exec(`CREATE TABLE records (id bigint, name text)`)
		assert.Regexp(t, `table .*records.* (dropped|replaced|emptied)`, r.load().exits(refused).Error)
		assert.Zero(t, r.rows())
	})
}

func TestFault29ChangedDateFormatIsRefused(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := exact.Numbered(200)
		r.write(inputFile, strings.Replace(strings.ReplaceAll(csv(records), "\n", ",03/04/2026\n"), "03/04/2026", "day", 1))
		r.exec(`ALTER TABLE records ADD day date`)
		halfLoad(r, "--date-format=%d/%m/%Y")
		before := r.rows()

		refusal := r.load("--date-format=%m/%d/%Y").exits(refused).Error
		for _, part := range []string{"date-format", "%d/%m/%Y", "%m/%d/%Y", fmt.Sprint(before, " records are in")} {
			assert.Contains(t, refusal, part)
		}
		assert.Equal(t, before, r.rows())
		r.exact(r.load("--date-format=%d/%m/%Y"), records)
		assert.Equal(t, 200, r.number(`SELECT count(*) FROM records WHERE day = '2026-04-03'`))
	})
}

func TestFault30MovedFileResumes(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(200)
		halfLoad(r)
		require.NoError(t, os.Rename(r.path(inputFile), r.path("moved.csv")))
		assert.EqualValues(t, 1, r.exact(r.tranche("load", "moved.csv", "--table=records"), records).Instance)
	})
}

func TestFault31EditsAmongIdenticalRecordsAreFollowed(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		same := func(n int) []record { return slices.Repeat([]record{{ID: 0, Name: "same"}}, n) }
		first, second := []record{{ID: 1, Name: "first"}}, []record{{ID: 2, Name: "second"}}
		r.write(inputFile, csv(slices.Concat(same(44), first, same(79), second, same(75))))
		atFirst, atSecond := r.gate(atProcess, 1, hold), r.gate(atProcess, 2, hold)
		run := r.run(unshared)
		r.awaitRows(180)
		atFirst.set("bad")
		atSecond.set("bad")
		run.exits(failed)

		r.write(inputFile, csv(slices.Concat(same(44+4+79), second, same(75))))
		atSecond = r.gate(atProcess, 2, hold)
		run = r.run(unshared, "--chunk-size=3")
		atSecond.reached(1)
		r.awaitRows(190)
		run.Kill()

		atSecond.open()
		r.exact(r.run("--chunk-size=7"), slices.Concat(same(202), second))
	})
}
