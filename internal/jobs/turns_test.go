package jobs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAnUpsertWaitsForItsTurnOnlySoLong(t *testing.T) {
	r := onPostgres(t)
	r.exec(`ALTER TABLE t ADD PRIMARY KEY (n)`)
	gate := r.gateAt(1)
	first := r.start("load", r.file("a.csv", numbers(1, 1)), "--table", "t", "--mode", "upsert")
	gate.awaitArrival()
	second := []string{r.file("b.csv", numbers(2, 2)), "--mode", "upsert"}
	assert.Contains(t, r.load(3, append(second, "--stall-timeout", "2s")...), "run the same command when that has ended")
	gate.open()
	first.exits(0)
	r.load(0, second...)
	r.holds(1, 2)
}

func TestALoadWithAnotherRepositorySeesThatAWriterIsAlive(t *testing.T) {
	r := onPostgres(t)
	gate := r.gateAt(1)
	first := r.start("load", r.file("a.csv", numbers(1, 10)), "--table", "t")
	gate.awaitArrival()
	other := *r
	other.flags = []string{"--db", testbed.SQLite(t), "--target", r.flags[1]}
	assert.Contains(t, other.load(3, r.file("b.csv", numbers(11, 20)), "--mode", "truncate"), "is writing to table t")
	gate.open()
	first.exits(0)
	r.holds(1, 10)
}
